"""Says in plain words what is happening to an application, and why."""

from collections.abc import Mapping
from typing import NamedTuple

from pacue_gui.layout import Reason
from pacue_gui.policy.assign import is_managed
from pacue_gui.policy.model import Preferences, Snapshot, Tier, Use
from pacue_gui.policy.modes import waits_for_mains
from pacue_gui.policy.slack import Allowance
from pacue_gui.policy.tiers import has_focus, tier_at
from pacue_gui.policy.tuning import SECOND
from pacue_gui.policy.windows import frame_cap, is_unseen


class State(NamedTuple):
    words: str
    why: str = ""


class Hold(NamedTuple):
    """As the gate gives it."""

    reason: Reason
    cause: str = ""
    """The application that it is held for."""
    allowance: Allowance | None = None
    """That application's, if its frames are seen."""


def _standing(name: str, level: int, snapshot: Snapshot, preferences: Preferences) -> str:
    app = preferences.of(name)
    match tier_at(level):
        case Tier.PROTECTED if app.compositor:
            return "draws the desktop"
        case Tier.PROTECTED if name in snapshot.immersive:
            return "is shown in a headset"
        case Tier.PROTECTED:
            return "is protected" if app.protect else "is playing or in a call"
        case Tier.FOREGROUND if name == snapshot.owner:
            return "has the focused window"
        case Tier.FOREGROUND if name in snapshot.awaited:
            return f"is answering {snapshot.owner}, which is in front"
        case Tier.FOREGROUND:
            return f"is linked to {snapshot.owner}, which is in front"
        case Tier.INHERITED:
            return f"works for {snapshot.owner}, which is in front"
        case _:
            return "is ranked higher"


def free_state(use: Use, level: int, snapshot: Snapshot, preferences: Preferences) -> State:
    """Of one that nothing holds."""
    tier = tier_at(level)
    why = f"It {_standing(use.app, level, snapshot, preferences)}." if tier < Tier.RANKED else ""
    if tier == Tier.PROTECTED:
        return State("protected", why)
    if not is_managed(use, preferences):
        return State("not managed", why)
    return State("in front" if tier < Tier.RANKED else "running" if use.active else "idle", why)


def held_state(
    use: Use, hold: Hold, levels: Mapping[str, int], snapshot: Snapshot, preferences: Preferences
) -> State:
    level = levels[use.app]
    if hold.reason == Reason.LIMIT:
        if waits_for_mains(use, snapshot, preferences):
            return State("waiting for mains power", "Power saving holds work that is not in front.")
        limit = preferences.of(use.app).limit
        return State(f"limited to {limit:g}%", "It has reached the limit that you set.")
    if hold.reason == Reason.CAP:
        words = f"capped at {frame_cap(use.app, True, snapshot, preferences):g} fps"
        if has_focus(use.app, snapshot, preferences):
            return State(words, "That is its target, and other work is waiting for the rest.")
        return State(words, "Its frame cap applies until it is in front again.")
    if is_unseen(use, level, snapshot):
        return State("held while locked", "Nobody can see its frames, so other work goes first.")

    others = (o for o in snapshot.uses if o.processor == use.processor and o.app != use.app)
    rivals = sorted({(levels[other.app], other.app) for other in others if other.active})
    beside = [app for other, app in rivals if other == level]
    cause = hold.cause if hold.reason != Reason.TURN else ""
    if not cause and beside:
        names = beside[0] if len(beside) == 1 else f"{len(beside)} others"
        return State(f"sharing with {names}", "They have the same rank, so they take turns.")
    if not (cause := cause or next((app for other, app in rivals if other < level), "")):
        return State("running")
    standing = _standing(cause, levels[cause], snapshot, preferences)
    return State(f"held for {cause}", f"{cause} {standing}. {_cost(use, hold)}{_gain(cause, hold)}")


def _cost(use: Use, hold: Hold) -> str:
    gets = f"gets {use.load:.0%} of the processor"
    if hold.reason == Reason.NO_GAP:
        return f"This has work that is longer than the gaps, so it {gets}."
    return f"This runs {'between its frames' if hold.allowance else 'in its pauses'}, and {gets}."


def _gain(cause: str, hold: Hold) -> str:
    """Only what was seen."""
    if not (allowance := hold.allowance) or not allowance.period:
        return ""
    rate = f"{SECOND / allowance.period:.0f} frames a second"
    if allowance.late_period:
        return f" {cause} draws {rate}, and fell to {SECOND / allowance.late_period:.0f} beside it."
    return f" {cause} needs {allowance.load:.0%} for its {rate}."
