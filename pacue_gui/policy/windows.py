"""Which applications are never held for others, and which have their frames capped."""

from collections.abc import Mapping, Sequence

from pacue_gui.policy.model import Preferences, Snapshot, Tier, Use
from pacue_gui.policy.tiers import has_focus, tier_at
from pacue_gui.policy.tuning import Windows


def is_unseen(use: Use, level: int, snapshot: Snapshot) -> bool:
    return snapshot.locked and use.draws and tier_at(level) != Tier.PROTECTED


def exempt_apps(
    uses: Sequence[Use], levels: Mapping[str, int], snapshot: Snapshot, preferences: Preferences
) -> set[str]:
    """Among the uses of one processor. One that is linked to the window's owner is not."""
    tiers = {use.app: tier_at(levels[use.app]) for use in uses}
    exempt = {app for app in tiers if tiers[app] == Tier.PROTECTED}
    exempt |= {app for app in tiers if app == snapshot.owner and tiers[app] == Tier.FOREGROUND}
    windows = {use.app for use in uses if use.draws and not snapshot.locked} - exempt
    return exempt | {app for app in windows if _has_room(app, uses, levels, preferences)}


def _has_room(
    app: str, uses: Sequence[Use], levels: Mapping[str, int], preferences: Preferences
) -> bool:
    """People watch windows that do not have the focus."""
    busy = [use for use in uses if use.active]
    if any(preferences.of(u.app).share != 1 for u in busy if levels[u.app] == levels[app]):
        return False
    # A compositor shows this very window, and would gain nothing from its absence.
    above = [
        u for u in busy if levels[u.app] < levels[app] and not preferences.of(u.app).compositor
    ]
    own = sum(use.demand for use in uses if use.app == app)
    return not above or own < Windows.LIGHT or own + sum(u.load for u in above) < Windows.ROOM


def target_of(name: str, snapshot: Snapshot, preferences: Preferences) -> float:
    """The frames a second that it needs now; 0 if it needs all that it can draw."""
    if not has_focus(name, snapshot, preferences):
        return 0
    by_mode = snapshot.refresh_hz if preferences.mode == "throughput" else 0
    return preferences.of(name).target or by_mode


def frame_cap(name: str, others_wait: bool, snapshot: Snapshot, preferences: Preferences) -> float:
    """Frames a second; 0 if there is no cap now."""
    if has_focus(name, snapshot, preferences):
        return target_of(name, snapshot, preferences) if others_wait else 0
    return preferences.of(name).fps
