"""What the hook costs a program that has the device to itself."""

import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from benchmarks import programs
from benchmarks.stage import FRONT, PACUE, UNMANAGED, Stage
from benchmarks.tables import Report, judged
from pacue_gui.launch.command import with_hooks

Trial = Callable[[], float]


def _empty_launches(stage: Stage, scheduler: str) -> Trial:
    program = stage.rig.folder / "empty_launches"
    if not program.exists():
        source = Path(__file__).with_name("empty_launches.c")
        subprocess.run(["cc", "-O2", source, "-o", program, "-lOpenCL"], check=True)
    command = [*stage.prefix(scheduler, FRONT), str(program)]
    process = stage.rig.spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def burst() -> float:
        assert process.stdin and process.stdout
        process.stdin.write(b"\n")
        return float(next(line for line in process.stdout if line.startswith(b"="))[1:])

    return burst


def _pyopencl(stage: Stage, scheduler: str, ms: float) -> Trial:
    worker, job = stage.worker(scheduler, FRONT), stage.sizer.job(ms)
    return lambda: median(end - due for due, end in worker.run(job, 0.05))


def _whole_program(stage: Stage, scheduler: str, command: list[str]) -> Trial:
    """From start to exit. The time of `pacue run` itself has a row of its own."""
    environment, prefix = stage.rig.environment, stage.prefix(scheduler, FRONT)
    if scheduler == PACUE:
        socket = str(stage.rig.address.with_name("hooks.sock"))
        environment, prefix = with_hooks(environment, command[0]) | {"PACUE_SOCKET": socket}, []

    def timed() -> float:
        start = time.monotonic()
        code = subprocess.call([*prefix, *command], env=environment, stdout=subprocess.DEVNULL)
        if code not in (0, 1):  # hashcat exits with 1 when the search is over
            raise subprocess.CalledProcessError(code, command)
        return time.monotonic() - start

    return timed


def _ratios(trials: dict[str, Trial], rounds: int) -> Iterator[list[float]]:
    """For each scheduler, its time over the unmanaged time of the same round, in order."""
    times: dict[str, list[float]] = {name: [] for name in trials}
    for number in range(rounds + 1):
        for name in list(trials)[:: -1 if number % 2 else 1]:
            try:
                times[name].append(trials[name]())
            except subprocess.CalledProcessError:
                if name in (UNMANAGED, PACUE):
                    raise
                times[name].append(float("nan"))
    for name in list(trials)[1:]:
        yield sorted(a / b for a, b in zip(times[name][1:], times[UNMANAGED][1:], strict=True))


def _with_interval(ratios: list[float]) -> str:
    """The median, and its 95% confidence interval by the sign test."""
    skip = max(0, round(len(ratios) / 2 - 0.98 * len(ratios) ** 0.5) - 1)
    return f"{median(ratios):.3f} ({ratios[skip]:.3f} to {ratios[-1 - skip]:.3f})"


def run(stage: Stage, report: Report) -> None:
    report.table("Uncontended cost", "Time over unmanaged time", *stage.schedulers[1:])
    search = programs.hashcat("cost", "?l" * 6 + "?1", "-1ab", "-d1", "-n64", "-u256", "--force")
    rows: list[tuple[str, float, int, Callable[[str], Trial]]] = [
        ("Bursts of 2,000 empty launches", 1.10, 100, lambda by: _empty_launches(stage, by)),
        ("pyopencl, 0.2 ms kernels", 1.01, 40, lambda by: _pyopencl(stage, by, 0.2)),
        ("pyopencl, 5 ms kernels", 1.01, 40, lambda by: _pyopencl(stage, by, 5)),
        ("ffmpeg", 1.01, 5, lambda by: _whole_program(stage, by, programs.ffmpeg(40))),
        ("hashcat", 1.01, 2, lambda by: _whole_program(stage, by, search)),
    ]
    for label, target, rounds, prepare in rows:
        if report.wants(label):
            trials = {name: prepare(name) for name in stage.schedulers}
            *peers, ours = _ratios(trials, rounds * stage.options.repeats)
            cell = judged(_with_interval(ours), median(ours) <= target)
            report.row(label, *map(_with_interval, peers), cell)
