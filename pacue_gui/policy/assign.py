"""Turns a snapshot and the user's preferences into an assignment for every seat."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pacue_gui.policy.model import Assignment, Card, Preferences, Snapshot, Tier, Use
from pacue_gui.policy.modes import WAITING_LIMIT, floor_of, waits_for_mains
from pacue_gui.policy.tiers import UNSEEN_LEVEL, has_focus, levels_of, tier_at

HEAVY_LOAD = 0.08
FULL_LOAD = 0.85


@dataclass(frozen=True, order=True)
class Room:
    """How those below an application with no hook make room for it: `duty` of every cycle is
    theirs, and work too long for that gets the fraction `floor`, if the user's floor is lower."""

    duty: float
    cycle_ns: int
    floor: float


# A frame can lose at most a burst in every cycle that it spans.
TIGHT = Room(duty=1 / 3, cycle_ns=2_400_000, floor=0)
LOOSE = Room(duty=0.75, cycle_ns=4_000_000, floor=0.5)
SCANT = Room(duty=0.05, cycle_ns=10_000_000, floor=0)
_NO_ROOM = Room(duty=1, cycle_ns=0, floor=0)


def assign(snapshot: Snapshot, preferences: Preferences) -> dict[tuple[str, int], Assignment]:
    """Keyed by processor and seat."""
    levels = levels_of(snapshot, preferences)
    assignments = {}
    for processor in {use.processor for use in snapshot.uses}:
        uses = [use for use in snapshot.uses if use.processor == processor]
        for seat, assignment in _on_processor(uses, levels, snapshot, preferences):
            assignments[processor, seat] = assignment
    return assignments


def is_managed(use: Use, preferences: Preferences) -> bool:
    return use.seat is not None and preferences.of(use.app).hook is not False


def frame_cap(name: str, snapshot: Snapshot, preferences: Preferences) -> float:
    """Frames a second; 0 if there is no cap now."""
    fps = preferences.of(name).fps
    return 0 if not fps or has_focus(name, snapshot, preferences) else fps


def is_unseen(use: Use, level: int, snapshot: Snapshot) -> bool:
    return snapshot.locked and use.draws and tier_at(level) != Tier.PROTECTED


def wants_room(use: Use, snapshot: Snapshot, preferences: Preferences) -> bool:
    """Whether it is working on a processor without being able to say when."""
    idle_desktop = preferences.of(use.app).compositor and not snapshot.user_active
    return use.active and not idle_desktop and (use.apart or not is_managed(use, preferences))


def _on_processor(
    uses: Sequence[Use], levels: Mapping[str, int], snapshot: Snapshot, preferences: Preferences
) -> Iterator[tuple[int, Assignment]]:
    managed = [use for use in uses if is_managed(use, preferences)]
    busy_seats = Counter(use.app for use in managed if use.active)
    numbers = {use.app: (use.seat or 0) % (1 << 31) + 1 for use in reversed(managed)}
    rooms = [
        (levels[use.app], _room_for(use, levels[use.app]))
        for use in uses
        if wants_room(use, snapshot, preferences) and not is_unseen(use, levels[use.app], snapshot)
    ]
    top = min([levels[app] for app in busy_seats] + [level for level, _ in rooms], default=0)
    exempt = {app for app in numbers if _is_exempt(app, levels[app], snapshot)}
    held = {app for app in busy_seats if levels[app] > top} - exempt

    for use in uses:
        if use.seat is None:
            continue
        if not is_managed(use, preferences):
            yield use.seat, Assignment()
            continue
        app, level = preferences.of(use.app), levels[use.app]
        if is_unseen(use, level, snapshot):
            level = UNSEEN_LEVEL
        # An application has one account, however many of its processes are at work.
        part = 1 / max(1, busy_seats[use.app])
        above = [room for other, room in rooms if other < level and use.app not in exempt]
        if use.apart and use.app not in exempt:  # it cannot see when the others work
            higher = (other for other in managed if other.active and levels[other.app] < level)
            above += [
                SCANT if other.load >= FULL_LOAD else _room_for(other, levels[other.app])
                for other in higher
            ]
        room = min(above, default=_NO_ROOM)
        floor = max(floor_of(preferences) / 100, room.floor) / (len(held) + (use.app not in held))
        fps = frame_cap(use.app, snapshot, preferences)
        limit = WAITING_LIMIT if waits_for_mains(use, snapshot, preferences) else app.limit
        assignment = Assignment(
            app=numbers[use.app],
            level=level,
            exempt=use.app in exempt,
            cuts_graphs=snapshot.cards.get(use.processor, Card()).cuts_graphs,
            weight=app.share * part,
            limit=limit / 100 * part if limit < 100 else 0,
            floor=floor * part,
            cycle_ns=room.cycle_ns,
            open_ns=round(room.cycle_ns * room.duty),
            frame_ns=round(1e9 / fps) if fps else 0,
        )
        yield use.seat, assignment


def _is_exempt(name: str, level: int, snapshot: Snapshot) -> bool:
    """An application that is linked to the window's owner still makes room for the protected."""
    tier = tier_at(level)
    return tier == Tier.PROTECTED or (tier == Tier.FOREGROUND and name == snapshot.owner)


def _room_for(use: Use, level: int) -> Room:
    return TIGHT if use.load >= HEAVY_LOAD and tier_at(level) != Tier.PROTECTED else LOOSE
