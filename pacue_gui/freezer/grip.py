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


def _is_fragile(thread: int) -> bool:
    try:
        return bool(_FRAGILE.search(Path(f"/proc/{thread}/wchan").read_text()))
    except OSError:
        return True  # it has ended


class Grip:
    def __init__(self, pid: int) -> None:
        self._tasks = Path(f"/proc/{pid}/task")
        self._tracer = tracer.Tracer()
        self._frozen: set[int] = set()
        self._seen_fragile: set[int] = set()
        self._cgroup: Cgroup | None = None
        try:
            self._cgroup = Cgroup(pid)
        except OSError:
            if not tracer.may_trace(pid):
                raise

    def freeze(self) -> bool:
        """False while a thread is left out, which a later call may catch."""
        threads = {int(task.name) for task in self._tasks.iterdir()}
        self._seen_fragile &= threads
        for thread in threads - self._frozen - self._tracer.held:
            if _is_fragile(thread):
                self._seen_fragile.add(thread)
            elif thread in self._seen_fragile and not tracer.RESTARTS_CALLS:
                continue
            elif not self._tracer.stop(thread) and thread not in self._seen_fragile:
                self._frozen.add(thread)  # for the cgroup alone, which restarts no call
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
