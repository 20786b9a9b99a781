"""Becomes the user's command."""

import contextlib
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from pacue_gui import client, paths
from pacue_gui.errors import PacueError, warn
from pacue_gui.launch import loaders
from pacue_gui.naming import application_name
from pacue_gui.protocol import Prepare, Reply
from pacue_gui.settings.values import parse_name

ANSWER_SECONDS = 0.3


def _given_environment() -> dict[str, str]:
    """As this process got it: Python adds LC_CTYPE to os.environ in the C locale."""
    entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    return {key: value for key, _, value in (entry.partition("=") for entry in entries) if key}


def _put_first(environment: dict[str, str], variable: str, path: Path) -> None:
    others = [item for item in environment.get(variable, "").split(":") if item]
    environment[variable] = ":".join(dict.fromkeys([str(path), *others]))


def with_hooks(environment: Mapping[str, str], program: str) -> dict[str, str]:
    hooked = dict(environment, PACUE_SOCKET=str(paths.hook_socket().absolute()))
    # The first layer is the one nearest the driver, so the user's own see what the program does.
    _put_first(hooked, "OPENCL_LAYERS", paths.opencl_hook())
    with contextlib.suppress(OSError):
        paths.sources_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        hooked["PACUE_SOURCES"] = str(paths.sources_folder().absolute())
    deaf, capable = loaders.survey(program, environment)
    if deaf and capable:
        try:
            _put_first(hooked, "LD_LIBRARY_PATH", loaders.stand_in_folder(capable))
        except OSError as error:
            warn(f"{deaf} ignores layers, and could not be replaced: {error}.")
        if deaf in loaders.linked_by(program, hooked):  # an RPATH beats the search path
            # After the user's own, since a sanitizer's runtime insists on being first.
            hooked["LD_PRELOAD"] = f"{hooked.get('LD_PRELOAD', '')}:{capable}".lstrip(":")
    elif deaf:
        warn(f"{deaf} ignores layers, so OpenCL work is not managed. See `pacue doctor`.")
    return hooked


def become(command: Sequence[str], name: str | None, device: str | None) -> NoReturn:
    environment = _given_environment()
    name = None if name is None else parse_name(name)
    known_as = name or environment.get("PACUE_NAME") or application_name(command[0], command[1:])
    try:
        reply = client.ask(Prepare(known_as, device), ANSWER_SECONDS if device is None else 30)
    except PacueError as error:
        if device is not None:
            raise
        warn(f"{error} For now, {known_as} runs unmanaged.")
        reply = Reply()

    if reply.hook:
        environment = with_hooks(environment, command[0])
    for variable, value in (("PACUE_NAME", name), ("PACUE_DEVICE", reply.device)):
        if value is not None:
            environment[variable] = value
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec keeps that
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(command[0], list(command), environment)
    except (OSError, ValueError) as error:
        warn(f"Cannot run {command[0]!r}: {getattr(error, 'strerror', error)}.")
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)
