"""`pacue batch`, from the file to the summary."""

import contextlib
import signal
import time
from collections.abc import Sequence
from pathlib import Path

from pacue_gui import paths
from pacue_gui.batch import jobs, timeline
from pacue_gui.batch.folder import Folder
from pacue_gui.batch.local import Local
from pacue_gui.batch.progress import Batch
from pacue_gui.batch.slurm import Slurm
from pacue_gui.errors import PacueError
from pacue_gui.launch.manager import a_manager

INTERRUPTED = 130


def run(
    file: str,
    devices: Sequence[str],
    per_gpu: int | None,
    slurm: Sequence[str] | None,
    logs: Path | None,
    restart: bool,
) -> int:
    """`slurm` has any options for sbatch. Returns the exit status."""
    name, key, all_jobs = jobs.read(file)
    folder = Folder((logs or paths.batches_folder() / key).absolute())
    folder.take(all_jobs, restart)
    batch, began = Batch(name, key, all_jobs, folder), time.monotonic()
    if batch.statuses:
        print(f"Resuming: {len(batch.statuses)} of {len(all_jobs)} jobs have finished already.")
    if live := sum(map(folder.is_running, batch.unfinished())):
        print(f"Waiting for jobs that the last run left running: {live}.", flush=True)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        runner = (
            Local(batch, stack.enter_context(a_manager()), devices, per_gpu)
            if slurm is None
            else Slurm(batch, slurm)
        )
        with batch.bar:
            runner.run()
        batch.announce({})
    stays = [(job, stay) for job in all_jobs for stay in folder.attempt(job).stays]
    try:
        drawn = timeline.draw(stays, batch.statuses).encode()
        picture = folder.publish("timeline.svg", drawn, timeline.OPENING)
        table = folder.conclude(all_jobs, batch.statuses)
    except OSError as error:
        raise PacueError(f"Cannot write to {folder.path}: {error.strerror}.") from None
    left, took = len(batch.unfinished()), time.monotonic() - began
    succeeded = len(batch.statuses) - batch.failed
    print(f"{succeeded} succeeded and {batch.failed} failed, in {took:.1f} s.")
    if left:
        print(f"{left} did not finish. The same command resumes.")
    print(f"Logs, {table} and {picture}: {folder.path}")
    return INTERRUPTED if left else int(bool(batch.failed))
