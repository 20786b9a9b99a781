"""The manager, as if `pacue check` had passed graphs in parts on both modelled GPUs."""

from pacue_gui.manager import daemon, observer
from pacue_gui.policy.model import Card, Snapshot

CARDS = {f"0000:a{number}:00.0": Card(cuts_graphs=True) for number in (0, 1)}
observer.Snapshot = lambda **seen: Snapshot(**seen | {"cards": CARDS})
daemon.run()
