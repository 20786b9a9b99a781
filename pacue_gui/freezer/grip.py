"""Freezes a process so that none of its calls fails.

Any freeze wakes a thread as a signal does. Most calls are then resumed by the kernel, but a few
fail with EINTR or return early. So a thread that sleeps in one of those is left to sleep, and is
caught after it wakes. One that enters such a call just as it is frozen has the call restarted,
which takes ptrace. A cgroup then takes the thread over, so that a debugger can attach.
"""

import contextlib
import re
import time
from pathlib import Path

from pacue_gui.freezer import tracer
from pacue_gui.freezer.cgroup import Cgroup

# Where in the kernel they sleep: epoll, signals, System V semaphores, sockets, asynchronous I/O,
# and writes that may be half done.
_FRAGILE = re.compile(
    r"ep_poll|epoll|sigtimedwait|semtimedop|^unix_|^sk_|skb_|^sock_|^inet_|^tcp_|wait_woken"
    r"|read_events|io_cqring|io_uring|pipe_write"
)
STOPPING_SECONDS = 0.02
GLANCE = 0.0001
FIRST_LOOKS, FIRST_LOOKS_APART = 50, 0.002
MOST_LOOSE_LOOKS = 200
_RUNNING = "0"


class LooseError(Exception):
    """The threads that do the work cannot be frozen safely."""


def _sleeps_in(thread: int) -> str:
    with contextlib.suppress(OSError):
        return Path(f"/proc/{thread}/wchan").read_text()
    return ""


class Grip:
    def __init__(self, pid: int) -> None:
        self._tasks = Path(f"/proc/{pid}/task")
        self._tracer = tracer.Tracer()
        self._frozen: set[int] = set()
        self._seen_fragile: set[int] = set()
        self._cgroup: Cgroup | None = None
        self._loose_looks = 0.0
        traceable = tracer.may_trace(pid)
        try:
            self._cgroup = Cgroup(pid)
        except OSError:
            if not traceable:
                raise
        self._restarts_calls = traceable and tracer.RESTARTS_CALLS
        for _ in range(0 if self._restarts_calls else FIRST_LOOKS):
            self._seen_fragile |= {t for t in self._threads() if _FRAGILE.search(_sleeps_in(t))}
            time.sleep(FIRST_LOOKS_APART)

    def _threads(self) -> set[int]:
        return {int(task.name) for task in self._tasks.iterdir()}

    def freeze(self) -> bool:
        """False while a thread is left out, which a later call may catch."""
        threads, loose = self._threads(), False
        self._seen_fragile &= threads
        for thread in threads - self._frozen - self._tracer.held:
            if _FRAGILE.search(place := _sleeps_in(thread)):
                self._seen_fragile.add(thread)
            elif thread in self._seen_fragile and not self._restarts_calls:
                loose |= place == _RUNNING
            elif not self._tracer.stop(thread) and thread not in self._seen_fragile:
                self._frozen.add(thread)  # for the cgroup alone, which restarts no call
        # This grows while such threads run for more than a fifth of the time.
        self._loose_looks = max(self._loose_looks + (1 if loose else -0.25), 0)
        if self._loose_looks > MOST_LOOSE_LOOKS:
            raise LooseError(
                "Freezing would make its calls fail, since they cannot be restarted here."
            )
        if self._cgroup:
            deadline = time.monotonic() + STOPPING_SECONDS
            while (stopped := self._tracer.stopped()) != self._tracer.held:
                if time.monotonic() > deadline:
                    break
                time.sleep(GLANCE)
            self._frozen |= stopped
            self._cgroup.freeze(self._frozen)
            self._tracer.let_go(stopped)
            return threads <= self._frozen
        return threads <= self._frozen | self._tracer.held

    def thaw(self) -> bool:
        """False while a thread that is deep in the kernel has yet to stop, and be let go."""
        self._frozen.clear()
        if self._cgroup:
            with contextlib.suppress(FileNotFoundError):
                self._cgroup.thaw()
        self._tracer.let_go(self._tracer.stopped())
        return not self._tracer.held
