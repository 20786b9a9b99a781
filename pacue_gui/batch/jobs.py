"""Reads a batch file."""

import codecs
import hashlib
import os
import re
import sys
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from pacue_gui.errors import PacueError
from pacue_gui.storage import read_at_most

LONGEST_COMMAND = 128 * 1024 - 1  # Linux's limit on one argument
LARGEST_FILE = 32 << 20
MOST_JOBS = 100_000
_COMMAND_LINE = re.compile(r"^[^\S\n]*+([^#\s].*)", re.MULTILINE)


def digest(*parts: str) -> str:
    return hashlib.blake2b(os.fsencode("\0".join(parts)), digest_size=6).hexdigest()


@dataclass(frozen=True)
class Job:
    number: int
    command: str
    key: str
    """Stays the same when other lines are edited."""

    @cached_property
    def family(self) -> str:
        """The same for commands that differ only in their numbers and files."""
        words = self.command.split()
        rest = ("#" if re.search(r"[\d/.]", word) else word for word in words[2:])
        return digest(*(re.sub(r"\d+", "#", word) for word in words[:2]), *rest)


def parse(content: bytes, source: str) -> list[Job]:
    # The shell gets the very bytes, whatever the locale, since they may name a file.
    text = os.fsdecode(content.removeprefix(codecs.BOM_UTF8))
    text = text.replace("\r\n", "\n").replace("\r", "\n")

    def refuse(position: int, reason: str) -> NoReturn:
        number = text.count("\n", 0, position) + 1
        raise PacueError(f"{source}, line {number}: {reason}")

    if "\0" in text:
        refuse(text.index("\0"), "this is not plain text. Save it as UTF-8.")
    jobs: list[Job] = []
    seen: Counter[str] = Counter()
    for line in _COMMAND_LINE.finditer(text):
        command = line[1].rstrip()
        if len(jobs) == MOST_JOBS:
            refuse(line.start(), f"a batch has at most {MOST_JOBS:,} commands.")
        if len(os.fsencode(command)) > LONGEST_COMMAND:
            refuse(line.start(), "a command is at most 128 KiB long.")
        if (len(command) - len(command.rstrip("\\"))) % 2:
            refuse(line.start(), "a command cannot go on to the next line.")
        seen[command] += 1
        jobs.append(Job(len(jobs) + 1, command, f"{digest(command)}-{seen[command]}"))
    if not jobs:
        raise PacueError(f"{source} has no commands.")
    return jobs


def read(file: str) -> tuple[str, str, list[Job]]:
    """The batch's name, its id and its jobs. `-` is the standard input."""
    try:
        if file == "-":
            jobs = parse(read_at_most(sys.stdin.buffer, LARGEST_FILE, "The input"), "The input")
            return "batch", digest(str(Path.cwd()), *(job.command for job in jobs)), jobs
        path = Path(file)
        with path.open("rb") as stream:
            jobs = parse(read_at_most(stream, LARGEST_FILE, file), file)
        return path.stem, digest(str(Path.cwd()), str(path.absolute())), jobs
    except OSError as error:
        raise PacueError(f"Cannot read {file}: {error.strerror}.") from None
