"""Follows the focused window. A desktop is one file, listed in BACKENDS."""

import contextlib
import threading
import time
from collections.abc import Callable

from pacue_gui.sensors.focus.base import Desktop, Focus
from pacue_gui.sensors.focus.x11 import X11

BACKENDS: tuple[Callable[[], Desktop], ...] = (X11,)
RETRY_SECONDS = 2


def connect() -> Desktop | None:
    for backend in BACKENDS:
        with contextlib.suppress(ConnectionError):
            return backend()
    return None


class FocusSensor:
    """Calls `report` from a thread of its own, with whichever desktop there is at the time."""

    def __init__(self, report: Callable[[Focus], object]) -> None:
        self.desktop = connect()
        self._report = report
        threading.Thread(target=self._run, name="focus", daemon=True).start()

    def idle_seconds(self) -> float:
        with contextlib.suppress(ConnectionError):
            if desktop := self.desktop:
                return desktop.idle_seconds()
        return 0

    def _run(self) -> None:
        while True:
            if desktop := self.desktop:
                with contextlib.closing(desktop), contextlib.suppress(ConnectionError):
                    for focus in desktop.changes():
                        self._report(focus)
                self.desktop = None
                self._report(Focus())
            time.sleep(RETRY_SECONDS)
            self.desktop = connect()
