"""Sees when the focused window draws, with no hook in it. A source is one file, listed here."""

import contextlib
import logging
import threading
from collections import deque
from collections.abc import Callable

from pacue_gui.policy.rhythm import Frame
from pacue_gui.sensors.focus.base import Focus
from pacue_gui.sensors.frames import gnome, kwin
from pacue_gui.sensors.frames.base import SAME_FRAME_NS, Draws

log = logging.getLogger(__name__)
Source = Callable[[Focus], Draws]
"""Gives the monotonic nanoseconds at which the window changed, at least five times a second.
Raises OSError if it cannot see that window."""

SOURCES: dict[str, Source] = {"GNOME": gnome.draws, "KWin": kwin.draws}
"""By desktop. After its own, or with none, X11's is tried, which also serves Xwayland."""


def _on_x11(focus: Focus) -> Draws:
    try:
        from pacue_gui.sensors.frames import x11
    except ImportError as error:  # without libxcb it is an OSError already
        raise ConnectionError(error) from None
    return x11.draws(focus)


class FrameSensor:
    def __init__(self) -> None:
        self._wanted: tuple[str, Focus] | None = None
        self._stop = threading.Event()
        self._frames: deque[Frame] = deque(maxlen=1024)
        self._turn = threading.Lock()  # a source cleans up before the next begins

    def watch(self, desktop: str | None, focus: Focus | None) -> None:
        """None rests."""
        wanted = None
        if desktop and focus and focus.pid:
            wanted = desktop, Focus(focus.pid, x11_window=focus.x11_window)
        if wanted == self._wanted:
            return
        self._stop.set()
        self._wanted, self._stop, self._frames = wanted, threading.Event(), deque(maxlen=1024)
        if wanted:
            arguments = *wanted, self._frames, self._stop
            threading.Thread(target=self._run, args=arguments, name="frames", daemon=True).start()

    def take(self) -> list[Frame]:
        """Those since the last call."""
        return [self._frames.popleft() for _ in range(len(self._frames))]

    def _run(self, desktop: str, focus: Focus, frames: deque[Frame], stop: threading.Event) -> None:
        with self._turn:
            for source in filter(None, (SOURCES.get(desktop), _on_x11)):
                try:
                    _collect(source(focus), frames, stop)
                    break
                except OSError:
                    continue
                except Exception:  # another program said something unforeseen
                    log.exception("The focused window's frames cannot be seen.")


def _collect(batches: Draws, frames: deque[Frame], stop: threading.Event) -> None:
    last = 0
    with contextlib.closing(batches):
        while not stop.is_set():
            for time in next(batches):
                if time - last >= SAME_FRAME_NS:
                    frames.extend([Frame(time, time - last)] if last else [])
                    last = time
