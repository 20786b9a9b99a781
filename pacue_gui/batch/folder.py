"""A batch's folder: each job's log and exit status, which outlast whatever runs the batch."""

import contextlib
import csv
import fcntl
import io
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from pacue_gui import sockets
from pacue_gui.batch.jobs import Job
from pacue_gui.errors import PacueError
from pacue_gui.storage import read_versioned, replace_file

FORMAT_VERSION = 1
# The job's own shell records its end, so one that ends after a crash is not run again.
_RECORDER = 'sh -c -- "$1"; status=$?; echo $status > "$2"; exit $status'
_ENDINGS = ("log", "exit", "json", "claim")
_COLUMNS = ("job", "exit", "seconds", "device", "log", "command")
_KEY = rb"[0-9a-f]{12}-\d+"


class Stay(msgspec.Struct, array_like=True):
    device: str
    start: float
    end: float = 0


class Attempt(msgspec.Struct):
    version: int = FORMAT_VERSION
    group: int = 0
    """Its process group."""
    stays: list[Stay] = []


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def take(self, jobs: Sequence[Job], restart: bool) -> None:
        """For the life of this process. A batch that was not cut short starts afresh.

        Jobs may write here too, so the lock file lists the keys of the files that are PACUE's.
        """
        mark = self.path / "pacue.lock"
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not mark.exists() and any(self.path.iterdir()):
                raise PacueError(f"{self.path} has other files in it. Name an empty folder.")
            self._lock = sockets.claim(mark)
            if not self._lock:
                raise PacueError("This batch is running already.")
            recorded, keys = self._recorded(mark), {job.key for job in jobs}
            if restart or not (self.path / "unfinished").exists():
                recorded = self._clear(recorded | keys)
            mark.write_text("".join(f"{key}\n" for key in sorted(recorded | keys)))
            (self.path / "unfinished").touch()
        except OSError as error:
            raise PacueError(f"Cannot use {self.path}: {error.strerror}.") from None

    def _recorded(self, mark: Path) -> set[str]:
        """PACUE 0.1 left the lock file empty, and named its logs only in the table of results."""
        keys = re.findall(_KEY, mark.read_bytes())
        with contextlib.suppress(OSError):
            table = b"" if keys else (self.path / "results.tsv").read_bytes()
            keys += re.findall(rb"(?m)^(?:[^\t\n]*\t){4}(" + _KEY + rb")\.log\t", table)
        return {key.decode() for key in keys}

    def _clear(self, keys: set[str]) -> set[str]:
        """Returns those that it left, since their jobs are running and must not start again."""
        names = {file.name for file in self.path.iterdir()}
        live = {key for key in keys if f"{key}.log" in names and self.is_running(Job(0, "", key))}
        for name in names & {f"{key}.{ending}" for key in keys - live for ending in _ENDINGS}:
            (self.path / name).unlink()
        return live

    def log(self, job: Job) -> Path:
        return self.path / f"{job.key}.log"

    def status(self, job: Job) -> int | None:
        try:
            return int((self.path / f"{job.key}.exit").read_text())
        except (OSError, ValueError):
            return None

    def set_status(self, job: Job, status: int | None) -> None:
        with contextlib.suppress(OSError):
            (self.path / f"{job.key}.exit").write_text("" if status is None else f"{status}\n")

    def is_running(self, job: Job) -> bool:
        """Its processes hold a lock on its log."""
        with contextlib.suppress(FileNotFoundError), self.log(job).open("rb") as log:
            try:
                fcntl.flock(log, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return self.status(job) is None
        return False

    def attempt(self, job: Job) -> Attempt:
        with contextlib.suppress(PacueError):
            return read_versioned(self.path / f"{job.key}.json", Attempt, FORMAT_VERSION)
        return Attempt()

    def note(self, job: Job, attempt: Attempt) -> None:
        with contextlib.suppress(OSError):
            (self.path / f"{job.key}.json").write_bytes(msgspec.json.encode(attempt))

    def start(self, job: Job, environment: Mapping[str, str]) -> "subprocess.Popen[bytes]":
        try:
            with self.log(job).open("ab") as log:
                with contextlib.suppress(BlockingIOError):  # something of its last try lives on
                    fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return subprocess.Popen(
                    [
                        "sh",
                        "-c",
                        _RECORDER,
                        "pacue-job",
                        job.command,
                        self.path / f"{job.key}.exit",
                    ],
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
        except OSError as error:
            raise PacueError(f"Cannot start job {job.number}: {error.strerror}.") from None

    def conclude(self, jobs: Sequence[Job], statuses: Mapping[Job, int]) -> str:
        """Writes the table of results, and returns its name."""
        text = io.StringIO()
        table = csv.writer(text, "excel-tab", lineterminator="\n")
        table.writerow(_COLUMNS)
        for job in jobs:
            stays = self.attempt(job).stays
            seconds = sum(max(stay.end - stay.start, 0) for stay in stays)
            where = ",".join(stay.device for stay in stays)
            row = statuses.get(job), f"{seconds:.2f}", where, self.log(job).name, job.command
            table.writerow([job.number, *row])
        name = self.publish("results.tsv", os.fsencode(text.getvalue()), "\t".join(_COLUMNS))
        if len(statuses) == len(jobs):
            (self.path / "unfinished").unlink(missing_ok=True)
        return name

    def publish(self, name: str, content: bytes, opening: str) -> str:
        """Returns the name that it used: a file with another opening is a job's, and is kept."""
        with contextlib.suppress(FileNotFoundError), (self.path / name).open("rb") as present:
            if present.read(len(opening)) != opening.encode():
                return self.publish(f"pacue-{name}", content, opening)
        replace_file(self.path / name, content)
        return name
