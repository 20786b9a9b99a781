"""The latest frames of one hook or window."""

from collections import deque
from collections.abc import Iterable

from pacue_gui.policy.rhythm import Frame
from pacue_gui.policy.tuning import MS

KEPT = 256


class Frames:
    def __init__(self) -> None:
        self._frames: deque[Frame] = deque(maxlen=KEPT)

    def __bool__(self) -> bool:
        return bool(self._frames)

    def extend(self, frames: Iterable[Frame]) -> None:
        self._frames.extend(frames)

    @property
    def last_at(self) -> int:
        return self._frames[-1].end if self._frames else 0

    def after(self, time: int) -> list[Frame]:
        return [frame for frame in self._frames if frame.end > time] if self.last_at > time else []

    def milliseconds(self) -> list[float]:
        return [round(frame.interval / MS, 2) for frame in self._frames]
