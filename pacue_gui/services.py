"""Lets one user's manager schedule a system service. Only the administrator can grant that.

The service gets hooks that root owns, so the user can put no code in it, and a socket in a folder
that only the two of them can enter.
"""

import contextlib
import grp
import os
import pwd
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from pacue_gui import paths
from pacue_gui.errors import PacueError
from pacue_gui.launch.advice import pacue
from pacue_gui.launch.copies import copy_hooks
from pacue_gui.launch.environment import hook_variables
from pacue_gui.storage import replace_file

_UNITS = Path("/etc/systemd/system")


def hooks_folder() -> Path:
    return paths.services_folder() / "hooks"


def _sockets() -> Path:
    return paths.services_folder() / "services"


def granted() -> dict[Path, int]:
    """This user's services: each one's folder, with its group."""
    try:
        found = {folder: folder.stat() for folder in _sockets().iterdir()}
    except OSError:
        return {}
    return {folder: s.st_gid for folder, s in found.items() if s.st_uid == os.geteuid()}


def app_name(unit: str) -> str:
    return unit.removesuffix(".service")


def _checked(name: str) -> str:
    if not re.fullmatch(r"\w[\w.@-]*", name, re.ASCII):
        raise PacueError(f"{name!r} is not the name of a service.")
    if os.geteuid() != 0:
        raise PacueError(f"That is for the administrator. Begin the command with `sudo {pacue()}`.")
    return f"{app_name(name)}.service"


def _drop_in(unit: str) -> Path:
    return _UNITS / f"{unit}.d/pacue.conf"


def _settings(unit: str) -> tuple[dict[str, str], dict[str, str]]:
    """The unit's last value for each key, and its environment."""
    template = re.sub(r"@.*\.", "@.", unit)
    text = "".join(
        subprocess.run(
            ["systemd-analyze", "cat-config", f"systemd/system/{each}"],
            capture_output=True,
            text=True,
        ).stdout
        for each in dict.fromkeys((template, unit))
    )
    with contextlib.suppress(FileNotFoundError):
        text = text.replace(_drop_in(unit).read_text(), "")
    pairs = re.findall(r"^\s*(\w+)\s*=(.*)", text.replace("\\\n", " "), re.MULTILINE)
    words = [word for key, line in pairs if key == "Environment" for word in shlex.split(line)]
    environment = {key: value for key, _, value in (word.partition("=") for word in words)}
    return {key: value.strip() for key, value in pairs}, environment


def _group(unit: str, settings: dict[str, str]) -> int:
    user, group = settings.get("User") or "root", settings.get("Group")
    try:
        if settings.get("DynamicUser", "").lower() in ("yes", "true", "on", "1"):
            group = group or settings.get("User") or app_name(unit)
        if group:
            return int(group) if group.isdigit() else grp.getgrnam(group).gr_gid
        return (pwd.getpwuid(int(user)) if user.isdigit() else pwd.getpwnam(user)).pw_gid
    except KeyError:
        raise PacueError(f"{unit} has no lasting account. Give it a Group= of its own.") from None


def add(name: str, user: str) -> str:
    """Returns the unit. Done again, it brings the hooks up to date."""
    unit = _checked(name)
    try:
        owner = pwd.getpwnam(user)
    except KeyError:
        raise PacueError(f"There is no user {user!r}. Name one with --user.") from None
    settings, environment = _settings(unit)
    if "ExecStart" not in settings:
        raise PacueError(f"There is no system service {unit}.")
    group, folder = _group(unit, settings), _sockets() / unit
    os.umask(0o022)
    variables = hook_variables(environment, copy_hooks(hooks_folder()), folder / "socket")
    variables["PACUE_OWNER"] = str(owner.pw_uid)
    folder.mkdir(parents=True, exist_ok=True)
    os.chown(folder, owner.pw_uid, group)
    folder.chmod(0o2750)
    quoted = (re.sub(r'(["\\])', r"\\\1", f"{key}={value}") for key, value in variables.items())
    lines = "".join(f'Environment="{pair}"\n' for pair in quoted)
    _drop_in(unit).parent.mkdir(exist_ok=True)
    heading = f"# `pacue service remove {unit}` takes this away.\n[Service]\n"
    replace_file(_drop_in(unit), (heading + lines).encode())
    _tell(owner)
    return unit


def remove(name: str) -> str:
    unit = _checked(name)
    if not _drop_in(unit).exists():
        raise PacueError(f"{unit} was not added.")
    _drop_in(unit).unlink()
    shutil.rmtree(_sockets() / unit, ignore_errors=True)
    with contextlib.suppress(OSError):  # something else is in it
        _drop_in(unit).parent.rmdir()
    with contextlib.suppress(OSError):
        _sockets().rmdir()
        shutil.rmtree(paths.services_folder())
    _reload_units()
    return unit


def _reload_units() -> None:
    subprocess.run(["systemctl", "daemon-reload"], capture_output=True)


def _tell(owner: pwd.struct_passwd) -> None:
    """A manager looks for new services whenever it is asked anything."""
    _reload_units()
    with contextlib.suppress(OSError):
        subprocess.run(
            [*paths.COMMAND, "status"],
            env={"XDG_RUNTIME_DIR": f"/run/user/{owner.pw_uid}"},
            user=owner.pw_uid,
            group=owner.pw_gid,
            extra_groups=[],
            capture_output=True,
        )
