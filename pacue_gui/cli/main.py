"""The `pacue` command's entry point."""

import contextlib
import getopt
import sys

from pacue_gui.errors import PacueError, warn


def _run_directly(arguments: list[str]) -> None:
    """Importing Typer would double the time that `pacue run` adds to a start, so it is left only
    the help and the mistakes."""
    with contextlib.suppress(getopt.GetoptError):
        options, command = getopt.getopt(arguments, "", ["name=", "device="])
        if command:
            from pacue_gui.launch.command import become

            become(command, dict(options).get("--name"), dict(options).get("--device"))


def main() -> None:
    try:
        if sys.argv[1:2] == ["run"]:
            _run_directly(sys.argv[2:])
        from pacue_gui.cli.commands import app

        app(prog_name="pacue")
    except PacueError as error:
        warn(str(error))
        sys.exit(1)
