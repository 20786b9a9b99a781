"""Finds out how much of other applications' work a window can bear and still be on time.

Whatever closes the processor is followed by a measurement, with other work kept clear of the
frames. If they come back, the opening was too wide, and is not tried again for a while. If they do
not, the cause lay elsewhere, and it opens again at once.
"""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, median_low

from pacue_gui.policy.model import Card
from pacue_gui.policy.rhythm import Frame, Lag, Rhythm, phase_of
from pacue_gui.policy.tuning import Slack


class Opening(enum.IntEnum):
    SHUT = 0
    """Other work goes only where it is sure to delay no frame, or from the floor."""
    NARROW = 1
    WIDE = 2
    """It may run into frames, by a part of the time that they leave."""
    OPEN = 3
    """It may run beside any number of them."""


@dataclass(frozen=True)
class Sample:
    """What a window did since the last sample."""

    now: int
    frames: Sequence[Frame]
    queued: int = 0
    """How many of them began before the one before had ended, or took longer than a period."""
    load: float = 0
    hooked: bool = True
    target: float = 0
    """The longest interval that the user accepts, if that is set."""
    contested: bool = False
    """Less important applications have work for its processor."""
    crowded: bool = False
    """There are several."""
    clear_since: int = 0
    """None of that has run beside its frames since then."""
    floor_until: int = 0
    """When work from the floor last ended."""
    waste: float = 0
    """The part of the time that it leaves in which they are held, and the processor is idle."""
    shows_gaps: bool = True
    """Its hook knows when it really uses the processor."""
    collides: bool = False
    """They get little, and spend much of it waiting for its work."""
    widest: Opening = Opening.OPEN
    card: Card = field(default_factory=Card)


@dataclass(frozen=True)
class Measurement:
    began: int
    lag: Lag | None
    """What prompted it, if anything did."""
    tried: Opening
    seen: Rhythm = field(default_factory=Rhythm)
    drained_at: int = 0
    """When the work that was in flight had ended."""


@dataclass(frozen=True)
class Failure:
    """An opening made frames late."""

    widest: Opening
    """What is left."""
    retry_at: int
    load: float
    count: int
    """In a row."""
    late_period: float
    shut_until: int


@dataclass(frozen=True)
class Filling:
    """How hard gaps are filled."""

    overrun: float = 0
    """The fraction of what the opening allows."""
    hopeful_at: int = 0
    """When running further into frames last seemed as if it might end the waste."""
    given_up_until: int = 0
    quarter: int = 0
    """Which part of a period after a window has changed its gap is taken to begin in."""
    turned_at: int = 0


@dataclass(frozen=True)
class Watch:
    """Everything that is remembered about one window."""

    opening: Opening = Opening.SHUT
    opened_at: int = 0
    alone: Rhythm = field(default_factory=Rhythm)
    learned_at: int = 0
    framed_at: int = 0
    idle_at: int = 0
    """When it last had little to do."""
    recent_period: float = 0
    phase: int = 0
    load: float = 0
    lag: Lag = field(default_factory=Lag)
    measurement: Measurement | None = None
    failure: Failure | None = None
    quiet_until: int = 0
    quiet_for: int = 0
    filling: Filling = field(default_factory=Filling)


@dataclass(frozen=True)
class Allowance:
    """What a window allows those below it."""

    opening: Opening
    ignored: bool
    """They need not mind it at all."""
    measuring: bool
    load: float
    period: int
    """0 if that is not known."""
    phase: int | None
    overrun: float
    late_period: float
    """What it slowed to with a wider opening, or 0 if that was not seen."""


def advance(watch: Watch, sample: Sample) -> Watch:
    since = sample.clear_since + Slack.SETTLE
    clear = [frame.interval for frame in sample.frames if frame.end - frame.interval >= since]
    watch = _note(watch, sample)
    if measurement := watch.measurement:
        if clear:
            measurement = replace(measurement, seen=_learn(measurement.seen, clear, sample))
        watch = _measure(watch, measurement, sample)
    elif clear and len(clear) == len(sample.frames):
        alone = _learn(watch.alone, clear, sample)
        watch = replace(watch, alone=alone, learned_at=sample.now, lag=Lag())
    elif sample.contested and (watch.opening != Opening.SHUT or not watch.alone.known):
        watch = _judge(watch, sample)
    elif clear:
        watch = replace(watch, alone=_learn(watch.alone, clear, sample), learned_at=sample.now)
    return _fill(_open(_forgive(watch, sample), sample), sample)


def allowance_of(watch: Watch, sample: Sample) -> Allowance:
    gaps_pay = sample.shows_gaps and watch.load >= Slack.LIGHT and sample.card.turn_ns > 0
    gaps_pay = gaps_pay and sample.now >= watch.filling.given_up_until
    phase = watch.phase + round(watch.alone.period * watch.filling.quarter / 4)
    return Allowance(
        opening=watch.opening,
        ignored=watch.opening == Opening.OPEN and not gaps_pay,
        measuring=watch.measurement is not None,
        load=watch.load,
        period=round(_period(watch, sample)) if watch.alone.known else 0,
        phase=phase if watch.alone.spread < Slack.IRREGULAR else None,
        overrun=watch.filling.overrun,
        late_period=watch.failure.late_period if watch.failure else 0,
    )


def _period(watch: Watch, sample: Sample) -> float:
    return max(watch.alone.period, sample.target)


def _learn(rhythm: Rhythm, intervals: Sequence[int], sample: Sample) -> Rhythm:
    """A clear change of rate makes the earlier intervals void."""
    if rhythm.known and len(intervals) >= Slack.ENOUGH:
        change = abs(fmean(intervals) / rhythm.period - 1)
        rhythm = Rhythm() if change > 1 - Slack.FASTER + 2 * rhythm.spread else rhythm
    # With nobody below, a hook times too few frames to tell.
    queues = rhythm.queues
    if sample.contested:
        queues = max(sample.queued / len(sample.frames), 0.9 * (queues or 0))
    return rhythm.plus(intervals, queues)


def _note(watch: Watch, sample: Sample) -> Watch:
    if sample.frames:
        weight = min(len(sample.frames) / 15, 1) if watch.recent_period else 1
        latest = fmean(frame.interval for frame in sample.frames)
        watch = replace(
            watch,
            framed_at=sample.frames[-1].end,
            recent_period=weight * latest + (1 - weight) * watch.recent_period,
            phase=phase_of(sample.frames, round(watch.alone.period)),
        )
    # Nothing caps a window that has no hook, so it uses more than its target needs.
    needed = watch.recent_period / sample.target if sample.target and not sample.hooked else 1
    load = sample.load * min(needed, 1)
    watch = replace(watch, idle_at=sample.now) if load < Slack.LIGHT else watch
    return replace(watch, load=max(load, min(Slack.LOAD_DECAY * watch.load, 2 * load)))


def _judge(watch: Watch, sample: Sample) -> Watch:
    alone, now, period = watch.alone, sample.now, _period(watch, sample)
    # The floor is given whatever it costs, so its frames say nothing about the opening.
    since = sample.floor_until + Slack.SETTLE
    intervals = [frame.interval for frame in sample.frames if frame.end - frame.interval >= since]
    silence = now - max(watch.framed_at, watch.idle_at, since)
    stuck = sample.hooked and silence > 2 * max(Slack.PAUSE, 4 * period)
    queued = sample.queued * (len(intervals) == len(sample.frames))
    lag = Lag(1, silence) if stuck else watch.lag.plus(intervals, queued, alone, period)
    hurt = alone.known and (stuck or lag.is_hurt(alone, period))

    heavy = watch.load >= Slack.COMFORTABLE
    faster = watch.recent_period < (Slack.QUICKER - 2 * alone.error) * alone.period
    stale = now - watch.learned_at > Slack.STALE and watch.load >= Slack.LIGHT
    doubtful = bool(sample.frames) and (not alone.known or faster or stale)
    urgent = hurt and heavy and alone.spread < Slack.IRREGULAR
    if urgent or ((hurt or doubtful) and now >= watch.quiet_until):
        # With nothing to compare them with, these frames are judged afterwards.
        latest = (
            Lag(len(intervals), len(intervals) * median_low(intervals))
            if intervals and not alone.known
            else None
        )
        measurement = Measurement(now, lag if hurt else latest, watch.opening)
        return replace(watch, lag=Lag(), measurement=measurement)
    return replace(watch, lag=Lag() if hurt else lag)


def _measure(watch: Watch, measurement: Measurement, sample: Sample) -> Watch:
    now, seen, before = sample.now, measurement.seen, watch.alone
    if not measurement.drained_at and sample.clear_since < now:
        measurement = replace(measurement, drained_at=max(measurement.began, sample.clear_since))
    clear_for = now - (measurement.drained_at or now)
    # A light window with few frames has nothing to show, and waiting would not change that.
    enough = seen.known or watch.load < Slack.LIGHT
    in_time = clear_for < Slack.LONGEST_MEASURE and now - measurement.began < Slack.STALE
    if sample.contested and in_time and (clear_for < Slack.MEASURE or not enough):
        return replace(watch, measurement=measurement)

    noise = Slack.TOLERANCE + 3 * (seen.error + before.error)
    same = seen.known and before.known and abs(seen.period / before.period - 1) <= noise
    alone = before.plus(seen.intervals, seen.queues) if same else seen
    alone = before if not seen.known and watch.load < Slack.LIGHT else alone  # it has paused
    watch = replace(watch, measurement=None, alone=alone, learned_at=now)
    lag = measurement.lag
    if seen.known and not before.known:
        gained = lag and _period(watch, sample) * (1 + 2 * seen.spread) < Slack.FASTER * lag.period
        failure = _failure(watch, measurement, lag, sample) if lag and gained else watch.failure
        return replace(watch, failure=failure)
    halfway = (lag.period + max(before.period, sample.target)) / 2 if lag else 0
    if lag and seen.spread + before.spread >= Slack.IRREGULAR:
        # Such intervals differ by chance, so only a clear gain counts.
        chance = 3 * (seen.error + before.spread / max(lag.frames, 1) ** 0.5)
        same, halfway = False, min(halfway, lag.period / (1 + chance))
    if lag and watch.load < Slack.LIGHT and _is_hiccup(lag, _period(watch, sample), sample):
        lag = None  # no job can delay so light a window by taking turns with it
    if lag and (same or (seen.known and seen.period < halfway)):
        return replace(watch, failure=_failure(watch, measurement, lag, sample))
    quiet_for = min(max(2 * watch.quiet_for, Slack.FIRST_QUIET), Slack.LONGEST_QUIET)
    return replace(watch, quiet_until=now + quiet_for, quiet_for=quiet_for)


def _lost(lag: Lag, period: float) -> float:
    return max(lag.time - lag.frames * period, lag.stutters * period)


def _is_hiccup(lag: Lag, period: float, sample: Sample) -> bool:
    small = _lost(lag, period) < max(Slack.HICCUP, 4 * period)
    return sample.card.preempts and small and lag.period <= period * Slack.SLOWED_MUCH


def _failure(watch: Watch, measurement: Measurement, lag: Lag, sample: Sample) -> Failure:
    period = _period(watch, sample)
    # Over the opening and the wait together, the loss stays within the tolerance.
    wait = _lost(lag, period) / Slack.TOLERANCE - (
        measurement.began - (watch.opened_at or measurement.began)
    )
    count = watch.failure.count + 1 if watch.failure and wait > 0 else 0
    slowed = lag.period > period * Slack.SLOWED
    if watch.load >= Slack.COMFORTABLE:
        wait *= 4
    elif count == 0 and not slowed and _is_hiccup(lag, period, sample):
        wait = 0
    return Failure(
        widest=Opening(measurement.tried - 1) if measurement.tried else Opening.WIDE,
        retry_at=sample.now + round(min(max(wait, 0) * 2 ** min(count, 8), Slack.LONGEST_WAIT)),
        load=watch.load,
        count=count,
        late_period=lag.period if slowed else 0,
        shut_until=measurement.began + Slack.SENSOR_LAG * (slowed and not sample.hooked),
    )


def _forgive(watch: Watch, sample: Sample) -> Watch:
    if not (failure := watch.failure) or failure.widest == Opening.OPEN:
        return watch
    if sample.now < failure.shut_until + Slack.SENSOR_LAG:  # the true load shows only now
        sure = failure.late_period and watch.load >= Slack.COMFORTABLE
        retry_at = max(failure.retry_at, failure.shut_until + Slack.SURE_WAIT * bool(sure))
        failure = replace(failure, load=watch.load, retry_at=retry_at)
    elif watch.load < Slack.LIGHTER * failure.load and failure.load >= Slack.COMFORTABLE:
        return replace(watch, failure=None)
    if sample.now >= failure.retry_at:
        wider, again = Opening(failure.widest + 1), sample.now + Slack.FIRST_QUIET
        failure = replace(failure, widest=wider, retry_at=again)
    return replace(watch, failure=failure)


def _open(watch: Watch, sample: Sample) -> Watch:
    bearable = Slack.TURNS if sample.card.turn_ns else Slack.SIDE_BY_SIDE
    if not sample.card.preempts:  # a frame that has begun may run to its end
        bearable = Slack.FULL
    if watch.alone.spread >= Slack.IRREGULAR:  # its late frames would go unnoticed
        bearable = Slack.COMFORTABLE
    failure, drawing = watch.failure, sample.now - watch.framed_at < Slack.LONGEST_MEASURE
    unsure = watch.measurement or (failure and sample.now < failure.shut_until)
    if unsure or watch.load >= (Slack.FULL if drawing else Slack.LIGHT):
        opening = Opening.SHUT
    elif not watch.alone.known:
        opening = Opening.OPEN if watch.load < Slack.COMFORTABLE else Opening.SHUT
    else:
        opening = Opening.OPEN if watch.load < bearable else Opening.WIDE
    opening = min(opening, sample.widest, failure.widest if failure else Opening.OPEN)
    if opening == watch.opening:
        return watch
    return replace(
        watch, opening=opening, opened_at=sample.now if opening else watch.opened_at, lag=Lag()
    )


def _fill(watch: Watch, sample: Sample) -> Watch:
    overrun, now = watch.filling.overrun, sample.now
    allowed = Slack.WASTE if watch.load < Slack.COMFORTABLE else Slack.HEAVY_WASTE
    allowed = Slack.CROWD_WASTE if sample.crowded else allowed
    wasteful = sample.waste > allowed and watch.opening != Opening.SHUT
    if wasteful:
        overrun = min(max(Slack.OVERRUN_GROWTH * overrun, Slack.LEAST_OVERRUN), 1)
    elif sample.waste < allowed / 2:
        overrun = overrun * Slack.OVERRUN_DECAY if overrun > Slack.LEAST_OVERRUN / 2 else 0
    filling = replace(watch.filling, overrun=overrun)
    if not wasteful or overrun < 1:
        filling = replace(filling, hopeful_at=now)
    elif now - filling.hopeful_at > Slack.PATIENCE:
        filling = replace(filling, given_up_until=now + Slack.GIVEN_UP_FOR)
    # Some desktops report a frame as it ends, others as it begins or at the display's next refresh.
    if not sample.collides or watch.opening in (Opening.SHUT, Opening.OPEN):
        filling = replace(filling, turned_at=now)
    elif now - filling.turned_at > 1.5 * Slack.SENSOR_LAG:
        filling = replace(filling, quarter=(filling.quarter + 1) % 4, turned_at=now)
    return replace(watch, filling=filling)
