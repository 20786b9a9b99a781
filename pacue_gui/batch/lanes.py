"""The processors that a batch uses, and the jobs that are on each."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from pacue_gui.batch.folder import Attempt, Stay
from pacue_gui.batch.jobs import Job
from pacue_gui.errors import PacueError
from pacue_gui.policy.model import AUTO
from pacue_gui.policy.placement import resolve
from pacue_gui.policy.visibility import visible
from pacue_gui.protocol import AppStatus, Device, Reply

COMPUTE = ("opencl", "cuda", "hip")
MOST_SHARING = 4
FULL = 0.9


@dataclass(frozen=True)
class Lane:
    processor: str
    devices: tuple[Device, ...]
    """A job is given one of these, and its other APIs follow."""
    apis: frozenset[str]

    @property
    def memory(self) -> int:
        """0 where sharing gains nothing."""
        return max(device.memory * (device.type != "cpu") for device in self.devices)


def lanes_among(devices: Sequence[Device], wishes: Sequence[str]) -> list[Lane]:
    """With no wish, the GPUs that the user's own variables allow."""
    allowed = visible(devices, os.environ)
    hidden = {device.processor for device in devices if device not in allowed}
    computing = [d for d in devices if d.api in COMPUTE and d.processor not in hidden]
    named = set()
    for wish in wishes:
        with contextlib.suppress(PacueError):  # it may have been lost since
            named.add(resolve(wish, devices))
    wanted = [d for d in computing if named & {AUTO, d.id} or (not wishes and d.type == "gpu")]
    lanes = []
    for processor in dict.fromkeys(device.processor for device in wanted):
        there = [device for device in wanted if device.processor == processor]
        opencl = [device for device in there if device.api == "opencl"]
        apis = frozenset(device.api for device in devices if device.processor == processor)
        lanes.append(Lane(processor, tuple(opencl or there[:1]), apis))
    return lanes


@dataclass
class Run:
    """A job that is running."""

    job: Job
    name: str
    device: Device | None
    attempt: Attempt
    process: "subprocess.Popen[bytes] | None" = None
    """None for one that an earlier `pacue batch` started."""
    expected: float = 0
    alone: bool = False
    shared: bool = False
    unsure: bool = False
    """It may have found no manager to tell it its device."""
    peak: int = 0
    app: AppStatus | None = None
    moving: tuple[Device, Future[Reply]] | None = None
    refused: set[str] = field(default_factory=set)

    @property
    def elapsed(self) -> float:
        return time.time() - self.attempt.stays[-1].start if self.attempt.stays else 0

    @property
    def remaining(self) -> float:
        """One that is overdue is taken to have a good part to go."""
        return max(self.expected - self.elapsed, 0.3 * (self.elapsed - self.expected), 0.01)

    def is_on(self, lane: Lane) -> bool:
        going = self.moving[0] if self.moving else None
        return any(d and d.processor == lane.processor for d in (self.device, going))

    def arrive(self, device: Device) -> None:
        self.depart()
        self.device = device
        self.attempt.stays.append(Stay(device.id, time.time()))

    def depart(self) -> None:
        if self.attempt.stays and not self.attempt.stays[-1].end:
            self.attempt.stays[-1].end = time.time()

    def signal(self, number: signal.Signals) -> None:
        if self.attempt.group > 0:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.attempt.group, number)


def has_room(lane: Lane, there: Sequence[Run], peaks: Sequence[int], per_gpu: int | None) -> bool:
    """`peaks` are those of the jobs `there`, and of one more; 0 is not known."""
    if not there:
        return True
    if any(run.alone for run in there):
        return False
    if per_gpu:
        return len(there) < per_gpu
    return len(there) < MOST_SHARING and all(peaks) and sum(peaks) <= FULL * lane.memory
