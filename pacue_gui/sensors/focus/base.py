"""What a desktop's backend provides."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Focus:
    pid: int | None = None
    windowed: frozenset[int] = frozenset()
    """Every process that has a window."""


class Desktop(Protocol):
    """A connection to a desktop. Making it, and using it once it is lost, raise ConnectionError."""

    name: str

    def changes(self) -> Iterator[Focus]:
        """The focus now, and then as it changes. Blocks in between."""

    def idle_seconds(self) -> float:
        """How long ago the user touched the keyboard or the mouse. Called from another thread."""

    def close(self) -> None: ...
