"""Whether the load sensors are needed. Reading them can stall a game, so otherwise they rest."""

from pacue_gui.policy.assign import is_managed
from pacue_gui.policy.model import Preferences, Snapshot, Tier
from pacue_gui.policy.tiers import tier_of
from pacue_gui.policy.tuning import Windows


def could_hold(snapshot: Snapshot, preferences: Preferences) -> bool:
    """Whether an application with no hook might turn out to be above one that is at work."""
    if preferences.paused:
        return False
    chosen = bool(preferences.rank or snapshot.playing) or preferences.mode == "power-saving"
    owner = snapshot.owner
    seated = any(use.app == owner and is_managed(use, preferences) for use in snapshot.uses)
    owner_known = owner is None or seated or preferences.of(owner).compositor
    for use in (use for use in snapshot.uses if use.active and is_managed(use, preferences)):
        tier = tier_of(use.app, snapshot, preferences)
        if tier == Tier.PROTECTED or (tier == Tier.FOREGROUND and use.app == snapshot.owner):
            continue
        if not use.draws or (use.demand >= Windows.LIGHT and (chosen or not owner_known)):
            return True
    return False


def has_limited(snapshot: Snapshot, preferences: Preferences) -> bool:
    """Whether a limit is being kept, which a hook may or may not be able to do."""
    limited = (use for use in snapshot.uses if preferences.of(use.app).limit < 100)
    return not preferences.paused and any(use.active or use.seat is None for use in limited)
