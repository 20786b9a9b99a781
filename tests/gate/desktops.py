"""Random desktops, and what becomes of them alone, unmanaged and under PACUE."""

import random
from dataclasses import dataclass, replace
from typing import NamedTuple

from pacue_gui.policy.model import AppPreferences, Preferences
from tests.gate.card import MS, SECOND, US, Api, Card, Pace, Program, Sharing

PREFERENCES = Preferences(apps={"kwin": AppPreferences(compositor=True)})
SETTLING, MEASURED = 5, 20


def between(chance, least, most):
    return round(least * (most / least) ** chance.random())


def _mix(chance, count, sizes, few=()):
    kinds = [between(chance, *sizes) for _ in range(30)]
    kernels = [chance.choice(kinds) for _ in range(count)] + list(few)
    chance.shuffle(kernels)
    return tuple(kernels)


def job(chance, kind):
    """The first three are shaped after public reports of such programs' kernels."""
    cuda = {"sliceable": False, "api": Api.CUDA}
    match kind:
        case "training":
            return Program("job", _mix(chance, 2000, (5 * US, 300 * US), [6 * MS] * 2), **cuda)
        case "prompts":
            return Program("job", _mix(chance, 200, (20 * US, 3500 * US)), **cuda)
        case "images":
            return Program("job", _mix(chance, 100, (100 * US, 15 * MS)), **cuda)
        case "steps":
            return Program("job", between(chance, MS // 2, 3 * MS), False, api=Api.VULKAN)
        case "long steps":
            return Program("job", between(chance, 10 * MS, 200 * MS), False, api=Api.VULKAN)
    return Program("job", between(chance, MS, 200 * MS))


KINDS = "training", "prompts", "images", "steps", "long steps", "sliceable"


def window(chance, load, hz=None, hooked=True):
    period, launches = SECOND // (hz or chance.choice([30, 60, 60, 144])), chance.choice([1, 3])
    api, pace = chance.choice([Api.VULKAN, Api.OPENGL]), chance.choice(list(Pace))
    jitter = {Pace.GRID: period // 200, Pace.LIMITER: period // 25}.get(pace, 0)
    kernel = round(period * load / launches)
    how = {"api": api, "window": True, "hooked": hooked}
    return Program("front", kernel, False, launches, period, jitter, pace, **how)


@dataclass(frozen=True)
class Desktop:
    front: Program
    job: Program
    sharing: Sharing
    seed: int
    others: tuple[Program, ...] = ()

    @classmethod
    def random(cls, seed, sharing):
        chance = random.Random(seed)
        load = chance.choice([0.02, 0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8])
        front = window(chance, load, hooked=chance.random() < 0.6)
        back = replace(job(chance, chance.choice(KINDS)), service=chance.random() < 0.25)
        front, back = (replace(one, begins=chance.randrange(SECOND)) for one in (front, back))
        compositor = Program("kwin", front.period // 40, False, period=front.period, hooked=False)
        return cls(front, back, sharing, seed, (compositor,) * chance.choice([0, 1]))

    def card(self, library, preferences, with_job=True):
        programs = [self.front, *[self.job] * with_job, *self.others]
        return Card(library, programs, preferences, self.seed, "front", self.sharing)

    def play(self, library, preferences, with_job=True):
        card = self.card(library, preferences, with_job)
        card.run(SETTLING)
        progress = card.run(MEASURED, "progress")
        return Outcome(
            card.on_time(0, SETTLING * SECOND),
            *progress[: 1 + with_job],
            *[0] * (not with_job),
            sum(progress),
        )


class Outcome(NamedTuple):
    on_time: float
    front: float
    job: float
    total: float


class Comparison(NamedTuple):
    unmanaged_missed: float
    missed: float
    """Of the frames that it shows alone."""
    speed: float
    """The job's, over its unmanaged speed."""
    idle_used: float
    progress: float


def compare(library, desktop):
    alone = desktop.play(library, None, with_job=False)
    unmanaged, managed = (desktop.play(library, given) for given in (None, PREFERENCES))
    (job_alone,) = Card(library, [replace(desktop.job, begins=0)], None).run(2, "progress")
    return Comparison(
        1 - unmanaged.on_time / alone.on_time,
        1 - managed.on_time / alone.on_time,
        managed.job / unmanaged.job,
        managed.job / job_alone / (1 - alone.total),
        managed.job,
    )


def fits(desktop):
    """Whether the job's work fits between frames, whole or cut."""
    front, kernels = desktop.front, desktop.job.kernel
    gap = front.period - front.jitter - front.kernel * front.launches
    gap -= sum(other.kernel for other in desktop.others)
    longest = max(kernels) if isinstance(kernels, tuple) else kernels
    return desktop.job.sliceable or longest < gap / 2


class Promise(NamedTuple):
    missed: float
    speed: float
    idle_used: float


def promise(desktop):
    return Promise(0.01, 0.9, 0.85) if desktop.front.hooked else Promise(0.02, 0.9, 0.6)


def expectation(desktop):
    """The promise, less what "Misses" in docs/benchmarks.md owns up to."""
    front, whole = desktop.front, promise(desktop)
    gap, kernel_first = front.period - front.kernel * front.launches, desktop.sharing.turn < 0
    heavy = gap < front.period / 2
    if not front.hooked:
        swollen = kernel_first and heavy and desktop.job.api == Api.CUDA
        return whole._replace(speed=0.35) if swollen else whole
    if front.api == Api.OPENGL and (heavy or (kernel_first and front.launches > 1)):
        return Promise(0.025 if kernel_first else 0.01, 0.8, 0.7)
    return whole._replace(idle_used=0.75) if gap < 1.5 * MS else whole


def broken_promises(desktop, result, wanted):
    """The names of those that the result does not keep."""
    if result.unmanaged_missed < 0.001:
        kept = {"frames": result.missed <= 0.01, "speed": result.speed >= wanted.speed}
    elif fits(desktop):
        kept = {
            "frames": result.missed <= wanted.missed,
            "idle": result.idle_used >= wanted.idle_used,
        }
    else:
        # The floor is given whatever it costs, and a frame is lost at each end of its work.
        most_missed = max(0.01, min(result.unmanaged_missed, 0.25))
        kept = {"frames": result.missed <= most_missed, "floor": result.progress >= 0.035}
    return [name for name in kept if not kept[name]]
