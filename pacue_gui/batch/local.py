"""Runs a batch's jobs on the devices that this machine's manager knows."""

import contextlib
import os
import re
import select
import signal
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from pacue_gui import client
from pacue_gui.batch.estimates import Estimates
from pacue_gui.batch.folder import Attempt
from pacue_gui.batch.jobs import Job
from pacue_gui.batch.lanes import Lane, Run, has_room, lanes_among
from pacue_gui.batch.plan import NEVER, plan, with_trials
from pacue_gui.batch.progress import Batch
from pacue_gui.errors import NoManagerError, PacueError
from pacue_gui.launch.command import given_environment, prepare
from pacue_gui.launch.environment import with_hooks
from pacue_gui.policy.moves import WORTH_MOVING
from pacue_gui.policy.placement import resolve
from pacue_gui.protocol import Device, Move, Status

TICK = 0.2
WORTH_A_MOVE = 1.5
"""Seconds that it must save."""
PLANNING_SHARE = 0.05
ENDING_SECONDS = 5
MOST_TRIES = 3
SAFE_ABSENCE = 4
"""Seconds. A job's hook waits a little longer than this for a manager."""
UNKNOWN_DEVICE = "unknown"
_OUT_OF_MEMORY = re.compile(
    rb"out.?of.?(device.)?memory|MEM_OBJECT_ALLOCATION_FAILURE|OUT_OF_RESOURCES|"
    rb"ErrorMemoryAllocation|ALLOC_FAILED|RESOURCE_?EXHAUSTED|failed to allocate",
    re.IGNORECASE,
)


class Local:
    def __init__(
        self,
        batch: Batch,
        see_to_a_manager: Callable[[], None],
        wishes: Sequence[str],
        per_gpu: int | None,
    ) -> None:
        self._batch, self._folder, self._see_to_a_manager = batch, batch.folder, see_to_a_manager
        self._wishes, self._per_gpu = wishes, per_gpu
        self._heard_at = time.monotonic()
        self._estimates = Estimates()
        status = client.status()
        self._devices = status.devices
        self._ended_lately = status.finished
        self._earlier = list(status.finished)
        """Other runs of these jobs have the same names."""
        for wish in wishes:
            resolve(wish, self._devices)
        self._lanes = lanes_among(self._devices, wishes)
        if not self._lanes:
            raise PacueError("There is no GPU for these jobs. `--device auto` uses every device.")
        self._hooked = with_hooks(given_environment(), "sh") | {"PACUE_BATCH": "1"}
        self._environments: dict[str, dict[str, str]] = {}
        self._runs = [
            Run(job, batch.name_of(job), self._device(attempt), attempt)
            for job in batch.unfinished()
            if self._folder.is_running(job) and (attempt := self._folder.attempt(job))
        ]
        adopted = {run.job for run in self._runs}
        self._waiting = dict.fromkeys(job for job in batch.unfinished() if job not in adopted)
        self._tries: dict[Job, int] = {}
        self._alone: set[Job] = set()
        self._queues: dict[str, deque[Job]] = {}
        self._plan_after = 0.0
        self._families = Counter(job.family for job in batch.jobs)
        self._tried = {(j.family, on) for j in batch.jobs for on in self._estimates.timed_on(j)}
        self._movers = ThreadPoolExecutor()

    def _device(self, attempt: Attempt) -> Device | None:
        return next(
            (d for d in self._devices if attempt.stays and d.id == attempt.stays[-1].device), None
        )

    def run(self) -> None:
        try:
            while self._waiting or self._runs:
                managed = self._consult_manager()
                for run, code in list(self._ended()):
                    self._finish(run, code)
                if managed:
                    self._fill()
                self._wait()
        finally:
            self._stop()
            self._estimates.save()

    def _consult_manager(self) -> bool:
        """Says whether there is one. Without one, a job would pick its own device."""
        running = {run.name: run.device.id if run.device else "" for run in self._runs}
        if not (status := self._batch.announce(running)):
            try:
                self._see_to_a_manager()
                status = client.status()
            except NoManagerError:
                if not self._runs:
                    raise
            for run in self._runs:
                run.unsure |= not status or time.monotonic() - self._heard_at > SAFE_ABSENCE
        if status:
            self._heard_at = time.monotonic()
            self._follow(status)
        return status is not None

    def _wait(self) -> None:
        with contextlib.ExitStack() as stack:
            ends = select.poll()
            for run in (run for run in self._runs if run.process):
                ends.register(end := os.pidfd_open(run.attempt.group))
                stack.callback(os.close, end)
            ends.poll(1000 * TICK * bool(self._runs))

    def _follow(self, status: Status) -> None:
        if status.devices != self._devices:
            self._devices, self._environments, self._plan_after = status.devices, {}, 0
            self._lanes = lanes_among(self._devices, self._wishes)
        self._ended_lately = status.finished
        ended = (app for app in status.finished if app not in self._earlier)
        apps = {app.name: app for app in (*ended, *status.apps)}
        for run in self._runs:
            if run.moving and run.moving[1].done():
                run.refused.add(run.moving[0].id)  # whether or not it got there, once is enough
                run.moving = None
            if not (app := apps.get(run.name)) or not app.managed:
                continue
            never_moved = not run.app and not app.moves
            run.app, run.peak = app, max(run.peak, app.memory or 0)
            used = next((device for device in self._devices if device.id == app.device), None)
            if used:
                self._estimates.note_api(run.job, used.api)
            if used and run.device and used.processor != run.device.processor:
                left = run.remaining / self._gain(run, used)
                if never_moved and run.attempt.stays:  # it was never where it was sent
                    run.device, run.attempt.stays[-1].device = used, used.id
                    self._folder.note(run.job, run.attempt)
                else:
                    run.arrive(used)
                    run.expected = left

    def _ended(self) -> Iterator[tuple[Run, int | None]]:
        for run in self._runs:
            if run.process and (code := run.process.poll()) is not None:
                yield run, 128 - code if code < 0 else code
            elif not run.process and not self._folder.is_running(run.job):
                yield run, self._folder.status(run.job)

    def _finish(self, run: Run, code: int | None) -> None:
        self._runs.remove(run)
        seconds, job = run.elapsed, run.job
        run.depart()
        if run.unsure and not run.app and run.attempt.stays:
            run.device, run.attempt.stays[-1].device = None, UNKNOWN_DEVICE
        self._folder.note(job, run.attempt)
        self._tries[job] = self._tries.get(job, 0) + 1
        if code and run.device and run.device.host:  # the news of a lost server may be on its way
            time.sleep(TICK)
            if status := self._batch.announce({}):
                self._follow(status)
        lost = bool(code and run.device and run.device not in self._devices)
        crowded = bool(code and run.shared and self._ran_out_of_memory(job))
        if code is None or ((lost or crowded) and self._tries[job] < MOST_TRIES):
            self._earlier += [app for app in self._ended_lately if app.name == run.name]
            self._alone |= {job} if crowded else set()
            self._folder.set_status(job, None)
            self._waiting[job], self._plan_after = None, 0
            if code:
                self._batch.say(
                    job,
                    "will run again alone" if crowded else "lost its device, and will run again",
                )
            return
        if code == 0 and run.process and run.device:
            telling = len(run.attempt.stays) == 1 and not run.shared
            self._estimates.learn(
                job, run.device.id if telling else None, seconds, run.app, run.peak
            )
        self._batch.finish(job, code)

    def _ran_out_of_memory(self, job: Job) -> bool:
        with contextlib.suppress(OSError), self._folder.log(job).open("rb") as log:
            log.seek(max(log.seek(0, os.SEEK_END) - (1 << 16), 0))
            return bool(_OUT_OF_MEMORY.search(log.read()))
        return False

    def _best(self, job: Job, lane: Lane) -> tuple[float, Device]:
        times = ((self._estimates.seconds(job, d, lane.apis), d) for d in lane.devices)
        return min(times, key=lambda pair: pair[0])

    def _plan(self) -> None:
        began, jobs = time.monotonic(), list(self._waiting)
        self._estimates.refresh(jobs, [run.app.work for run in self._runs if run.app])
        if jobs:
            times = np.array([[self._best(job, lane)[0] for lane in self._lanes] for job in jobs])
            times[times.min(axis=1) >= NEVER] = 1  # it will say itself what it lacks
            ready = [sum(r.remaining for r in self._runs if r.is_on(lane)) for lane in self._lanes]
            queues = plan(times, np.array(ready, float))
            untried = {
                (family, at)
                for family, size in self._families.items()
                for at, lane in enumerate(self._lanes)
                if size > 1 and not any((family, d.id) in self._tried for d in lane.devices)
            }
            queues = with_trials(queues, times, [job.family for job in jobs], untried)
            self._queues = {
                lane.processor: deque(jobs[at] for at in queue)
                for lane, queue in zip(self._lanes, queues, strict=True)
            }
        self._plan_after = began + (time.monotonic() - began) / PLANNING_SHARE

    def _fill(self) -> None:
        if not self._lanes:
            if self._waiting and not self._runs:
                raise PacueError("No device is left for the other jobs.")
            return
        idle = any(not any(run.is_on(lane) for run in self._runs) for lane in self._lanes)
        if idle and (
            time.monotonic() >= self._plan_after
            or (not self._runs and not any(self._queues.values()))
        ):
            self._plan()
        for lane in self._lanes:
            queue = self._queues.get(lane.processor, deque())
            while queue:
                there = [run for run in self._runs if run.is_on(lane)]
                peaks = [self._estimates.peak(job) for job in (queue[0], *(r.job for r in there))]
                if (there and queue[0] in self._alone) or not has_room(
                    lane, there, peaks, self._per_gpu
                ):
                    break
                if not self._start(queue[0], lane, there):
                    return
                queue.popleft()
            if not any(run.is_on(lane) for run in self._runs):
                self._attract(lane)

    def _start(self, job: Job, lane: Lane, there: Sequence[Run]) -> bool:
        """False if the manager or the device has just gone, which the next round deals with."""
        (expected, device), name = self._best(job, lane), self._batch.name_of(job)
        if device.id not in self._environments:
            try:
                told = prepare(self._batch.name, device.id, self._hooked).environment
            except NoManagerError:
                return False
            except PacueError:
                if device.host:
                    return False
                raise
            self._environments[device.id] = self._hooked | told | {"PACUE_DEVICE": device.id}
        process = self._folder.start(job, self._environments[device.id] | {"PACUE_NAME": name})
        run = Run(
            job, name, None, Attempt(group=process.pid), process, expected, job in self._alone
        )
        self._runs.append(run)
        del self._waiting[job]
        self._tried.add((job.family, device.id))
        run.arrive(device)
        self._folder.note(job, run.attempt)
        for sharing in (run, *there) if there else ():
            sharing.shared = True
        return True

    def _gain(self, run: Run, device: Device) -> float:
        speeds = self._estimates.speeds(run.app.work if run.app else "")
        return speeds.get(device.id, 1) / speeds.get(run.device.id if run.device else "", 1)

    def _attract(self, lane: Lane) -> None:
        """An idle processor takes over the running job that it would speed up most."""
        offers = [
            (run.remaining * (1 - 1 / gain), run, device)
            for run in self._runs
            if run.app and run.app.movable and not run.moving
            for device in lane.devices
            if device.api == "opencl" and device.id not in run.refused
            if (gain := self._gain(run, device)) > WORTH_MOVING
        ]
        if offers and (best := max(offers, key=lambda offer: offer[0]))[0] > WORTH_A_MOVE:
            _, run, device = best
            run.moving = device, self._movers.submit(client.ask, Move(run.name, device.id), None)

    def _stop(self) -> None:
        """What is cut short is left without a status, so that it runs again."""
        for run, code in list(self._ended()):
            self._finish(run, code)
        for run in self._runs:
            run.signal(signal.SIGTERM)
        deadline = time.monotonic() + ENDING_SECONDS
        try:
            while time.monotonic() < deadline and any(
                self._folder.is_running(r.job) for r in self._runs
            ):
                time.sleep(0.02)
        finally:
            for run in self._runs:
                if self._folder.is_running(run.job):
                    run.signal(signal.SIGKILL)
                run.depart()
                self._folder.note(run.job, run.attempt)
                if self._folder.status(run.job) != 0:
                    self._folder.set_status(run.job, None)
