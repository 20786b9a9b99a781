"""Which application a process belongs to, and how it is related to the focused window."""

import contextlib
from collections.abc import Collection

import psutil

from pacue_gui.naming import application_name


def name_of(pid: int) -> str | None:
    """None if the process has gone."""
    try:
        process = psutil.Process(pid)
        command = []
        with contextlib.suppress(psutil.AccessDenied):
            command = process.cmdline()
        return application_name(process.name(), command[1:])
    except psutil.Error:
        return None


def window_owner(pid: int, windowed: Collection[int]) -> int | None:
    """The process itself or its nearest ancestor, if any has a window."""
    seen = set()
    with contextlib.suppress(psutil.Error):
        while pid > 0 and pid not in seen:
            if pid in windowed:
                return pid
            seen.add(pid)
            pid = psutil.Process(pid).ppid()
    return None


def running() -> set[int]:
    return set(psutil.pids())
