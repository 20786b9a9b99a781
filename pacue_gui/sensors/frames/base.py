"""What the sources of frames share."""

from collections.abc import Generator

Draws = Generator[list[int], None, None]
SAME_FRAME_NS = 2_000_000  # one frame can reach the window in several pieces
BATCH_SECONDS = 0.06


class Clock:
    """Turns another program's milliseconds into monotonic nanoseconds."""

    _JUMP = 10**9

    def __init__(self) -> None:
        self._offset: int | None = None

    def align(self, milliseconds: int, now: int) -> None:
        """That time has just been heard of. The quickest report says most."""
        offset = now - milliseconds * 10**6
        if self._offset is None or not 0 <= offset - self._offset < self._JUMP:
            self._offset = offset

    def convert(self, milliseconds: int) -> int:
        return milliseconds * 10**6 + (self._offset or 0)
