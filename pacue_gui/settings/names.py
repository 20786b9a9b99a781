"""Which applications a name in the settings stands for."""

from collections.abc import Iterable

MOST_NAMES = 1000


class Names:
    """The applications that have been met, each with the other names that people have for it."""

    def __init__(self) -> None:
        self._aliases: dict[str, frozenset[str]] = {}
        self._by_spelling: dict[str, list[str]] | None = None

    def meet(self, name: str, aliases: Iterable[str]) -> bool:
        """Says whether that was news."""
        known = self._aliases.get(name, frozenset())
        if (spellings := known | {name, *aliases}) == known:
            return False
        self._aliases[name], self._by_spelling = spellings, None
        if len(self._aliases) > MOST_NAMES:
            del self._aliases[next(iter(self._aliases))]
        return True

    def is_alias(self, written: str, name: str) -> bool:
        """Letter for letter."""
        return written in self._aliases.get(name, ())

    def meant_by(self, written: str, among: Iterable[str] | None = None) -> list[str]:
        """In any letter case. The closest comes first."""
        if self._by_spelling is None:
            self._by_spelling = {}
            for name, aliases in self._aliases.items():
                for spelling in {alias.casefold() for alias in aliases}:
                    self._by_spelling.setdefault(spelling, []).append(name)
        found = self._by_spelling.get(written.casefold(), [])
        names = found if among is None else [name for name in among if name in (written, *found)]
        return sorted(names, key=lambda name: distance(written, name))


def distance(written: str, name: str) -> int:
    """0 for its own name, 1 for that in another letter case, and 2 for any other."""
    return (written != name) + (written.casefold() != name.casefold())
