"""Lets the settings find an application under its other names."""

from pacue_gui.desktop import entries
from pacue_gui.sensors.processes import Program
from pacue_gui.settings.store import Store


def introduce(store: Store, name: str, program: Program | None) -> None:
    """One that the user has named has no other."""
    if program and program.app == name:
        store.meet(name, program.aliases | entries.aliases(name, program.entry))
    else:
        store.meet(name)
