"""What a vendor's load sensor provides, and what several of them need."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Reading:
    pid: int
    processor: str
    load: float
    """The fraction of the time that it kept the shader cores busy. Video engines do not count."""
    memory: int | None = None
    processor_name: str = ""


class LoadSensor(Protocol):
    def read(self, now: float, urgent: Collection[int]) -> list[Reading]:
        """Load since the last call. `urgent` processes are examined afresh."""

    def rest(self) -> None:
        """Lets go of anything that keeps a GPU awake, until the next read."""


class Census:
    """Remembers a costly fact about every process, and checks it less often as the process ages."""

    LONGEST_WAIT = 16.0

    def __init__(self, root: Path, examine: Callable[[Path], list[Path]]) -> None:
        self._proc = root / "proc"
        self._examine = examine
        self._known: dict[int, tuple[float, float, list[Path]]] = {}

    def take(self, now: float, urgent: Collection[int]) -> Iterator[tuple[int, list[Path]]]:
        """The processes for which `examine` found something."""
        pids = [int(entry.name) for entry in self._proc.iterdir() if entry.name.isdigit()]
        known, self._known = self._known, {}
        for pid in pids:
            born, due, found = known.get(pid, (now, now, []))
            if now >= due or pid in urgent:
                due = now + min((now - born) / 2, self.LONGEST_WAIT)
                try:
                    found = self._examine(self._proc / str(pid))
                except OSError:  # it has gone, or is another user's
                    found = []
            self._known[pid] = born, due, found
            if found:
                yield pid, found
