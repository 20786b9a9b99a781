"""Asks applications to give their video memory back. Nothing here interrupts or kills."""

import os
import subprocess
import tempfile
from collections.abc import Collection

from pacue_gui.errors import PacueError
from pacue_gui.policy.model import AppPreferences
from pacue_gui.release import ports, servers

COMMAND_SECONDS = 60


def release(name: str, pids: Collection[int], chosen: AppPreferences) -> None:
    """Returns once the application has been asked. It may take longer to let go."""
    if chosen.release:
        return _run(chosen.release, name, pids)
    assert chosen.server
    for address in ports.listened_on(pids):
        try:
            return servers.ACTIONS[chosen.server](servers.Server(name, address))
        except servers.NotThatServerError:
            continue  # these programs also start helpers with ports of their own
    hint = servers.HINTS.get(chosen.server, "")
    raise PacueError(f"{name} has no port here that answers as {chosen.server} does.{hint}")


def _run(command: str, name: str, pids: Collection[int]) -> None:
    facts = {"PACUE_APP": name, "PACUE_PIDS": " ".join(map(str, sorted(pids)))}
    with tempfile.TemporaryFile("w+", errors="replace") as said:
        process = subprocess.Popen(
            ["sh", "-c", command],
            env=os.environ | facts,
            stdin=subprocess.DEVNULL,
            stdout=said,
            stderr=said,
            start_new_session=True,
        )
        try:
            code = process.wait(COMMAND_SECONDS)
        except subprocess.TimeoutExpired:
            raise PacueError(f"{name}'s release command is still running.") from None
        said.seek(0)
        if code:
            last = said.read(1 << 16).strip().rpartition("\n")[2]
            raise PacueError(f"{name}'s release command failed (exit {code}). {last}".strip())
