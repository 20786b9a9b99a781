"""Chooses the device that an application starts on."""

from collections.abc import Sequence

from pacue_gui.errors import PacueError
from pacue_gui.policy.model import AUTO, OWN, Preferences, Snapshot, Tier
from pacue_gui.policy.tiers import tier_of
from pacue_gui.protocol import Device


def resolve(wish: str, devices: Sequence[Device]) -> str:
    """`own`, `auto`, or the id of the one device that `wish` is the id or the beginning of."""
    ids = [device.id for device in devices]
    if wish in (OWN, AUTO, *ids):
        return wish
    matches = [known for known in ids if wish and known.startswith(wish)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise PacueError(f"Device {wish!r} could be any of: {', '.join(matches)}.")
    raise PacueError(f"Unknown device {wish!r}. Choose from: {', '.join([OWN, AUTO, *ids])}.")


def place(
    name: str, wish: str, devices: Sequence[Device], snapshot: Snapshot, preferences: Preferences
) -> Device | None:
    """None leaves the application its own choice."""
    if wish != AUTO:
        return next((device for device in devices if device.id == wish), None)

    def cost(device: Device) -> tuple[bool, bool, bool, int, int]:
        others = {
            use.app
            for use in snapshot.uses
            if use.processor == device.processor and use.active and use.app != name
        }
        in_front = any(tier_of(app, snapshot, preferences) == Tier.FOREGROUND for app in others)
        return device.type == "cpu", in_front, device.integrated, len(others), -device.memory

    return min(devices, key=cost, default=None)
