"""Puts applications in order."""

from pacue_gui.policy.model import Preferences, Snapshot, Tier

_LEVELS_PER_TIER = 1 << 20
UNSEEN_LEVEL = Tier.UNSEEN * _LEVELS_PER_TIER


def tier_of(name: str, snapshot: Snapshot, preferences: Preferences) -> Tier:
    app = preferences.of(name)
    watched = name in snapshot.playing or name in snapshot.immersive
    if app.protect or app.compositor or (watched and not app.background):
        return Tier.PROTECTED
    if preferences.boost and has_focus(name, snapshot, preferences):
        owner = snapshot.owner or ""
        with_owner = owner in (name, app.link) or preferences.of(owner).link == name
        with_owner = with_owner or name in snapshot.awaited
        return Tier.FOREGROUND if with_owner else Tier.INHERITED
    return Tier.RANKED if name in preferences.rank else Tier.REST


def has_focus(name: str, snapshot: Snapshot, preferences: Preferences) -> bool:
    """Whatever its tier, and whether or not the foreground is boosted."""
    inherits = not preferences.of(name).background and _inherits(name, snapshot, preferences)
    return inherits or name == snapshot.owner


def _inherits(name: str, snapshot: Snapshot, preferences: Preferences) -> bool:
    front = {heir for heir in snapshot.heirs if not preferences.of(heir).background}
    if snapshot.owner is not None:
        front.add(snapshot.owner)
    return (
        name in front
        or name in snapshot.awaited
        or preferences.of(name).link in front
        or any(preferences.of(other).link == name for other in front)
    )


def level_of(name: str, snapshot: Snapshot, preferences: Preferences) -> int:
    """An application yields to smaller levels, and shares with its own."""
    tier = tier_of(name, snapshot, preferences)
    rank = preferences.rank_of(name) if tier > Tier.FOREGROUND else 0
    return tier * _LEVELS_PER_TIER + (_LEVELS_PER_TIER - 1 if rank is None else rank)


def tier_at(level: int) -> Tier:
    return Tier(level // _LEVELS_PER_TIER)


def levels_of(snapshot: Snapshot, preferences: Preferences) -> dict[str, int]:
    names = {use.app for use in snapshot.uses}
    return {name: level_of(name, snapshot, preferences) for name in names}


def name_foreground(snapshot: Snapshot, preferences: Preferences) -> str | None:
    """The foremost application that has the focus and a processor, or else the window's owner."""
    front = [
        (level, name != snapshot.owner, name)
        for name, level in levels_of(snapshot, preferences).items()
        if tier_at(level) in (Tier.FOREGROUND, Tier.INHERITED)
    ]
    return min(front)[2] if front else snapshot.owner
