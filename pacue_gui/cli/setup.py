"""The commands that set PACUE up."""

from typing import Annotated

import typer

from pacue_gui.cli.base import AsJson, app, complete_app
from pacue_gui.errors import PacueError


@app.command()
def env() -> None:
    """Print what hooks a shell's jobs. In its start-up file: eval "$(pacue env)"."""
    from pacue_gui.launch.environment import shell_lines

    print(shell_lines(), end="")


service = typer.Typer(help="Let PACUE manage a system service. Needs sudo.")
app.add_typer(service, name="service")


@service.command("add")
def add_service(
    unit: str,
    user: Annotated[str, typer.Option(envvar="SUDO_USER", help="Whose manager schedules it.")],
) -> None:
    """Put the hooks in a service, from its next start."""
    from pacue_gui import services

    print(f"Added. Now run: sudo systemctl restart {services.add(unit, user)}")


@service.command("remove")
def remove_service(unit: str) -> None:
    """Undo `pacue service add`."""
    from pacue_gui import services

    print(f"Removed. Now run: sudo systemctl restart {services.remove(unit)}")


OptionalName = Annotated[str | None, typer.Argument(metavar="[NAME]", autocompletion=complete_app)]


@app.command()
def enable(name: OptionalName = None) -> None:
    """Start PACUE at login, with its OpenCL and Vulkan hooks in every program.

    With NAME, make that application's menu entry start it with all the hooks instead.
    """
    from pacue_gui.desktop import always, login

    if name:
        always.switch_on(name)
        print(f"{name} will be started with PACUE from the menu.")
        return
    from pacue_gui.doctor.desktop import lines_to_add

    login.enable()
    print("Enabled. Log in again, and `pacue doctor` will say whether it took effect.")
    if lines := lines_to_add():
        print(lines)


@app.command()
def disable(name: OptionalName = None) -> None:
    """Undo all that `pacue enable` did or, with NAME, what it did for that application."""
    from pacue_gui.desktop import always, login

    if name and name not in always.names():
        raise PacueError(
            f"{name} is not enabled. These are: {', '.join(always.names()) or 'none'}."
        )
    for each in [name] if name else always.names():
        always.switch_off(each)
    if not name:
        login.disable()
    print(f"{name} will be started as before." if name else "Disabled, from the next login.")


@app.command()
def doctor(json: AsJson = False) -> None:
    """Say what works on this machine, what doesn't, and the fix."""
    from pacue_gui.cli import output
    from pacue_gui.doctor import examine
    from pacue_gui.findings import Verdict

    findings = list(examine())
    if json:
        output.print_json({"findings": findings})
    else:
        output.print_findings(findings)
    raise typer.Exit(any(finding.verdict == Verdict.BROKEN for finding in findings))


@app.command()
def check(json: AsJson = False) -> None:
    """Try every hook on every device, and measure what PACUE gains here."""
    from pacue_gui.check.main import run_check
    from pacue_gui.cli import output

    checks, sentences = run_check(show=not json)
    if json:
        output.print_json({"checks": checks})
    elif sentences:
        print("", *sentences, sep="\n")
    raise typer.Exit(any(each.passed is False for each in checks))


@app.command()
def report() -> None:
    """Print what a bug report needs. Nothing is sent anywhere."""
    from pacue_gui.check.report import print_report

    print_report()
