"""Keeps a sensor that blocks connected to something that may come and go."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

log = logging.getLogger(__name__)
SHORTEST_WAIT, LONGEST_WAIT = 0.25, 8.0
_State = TypeVar("_State")


def follow(
    states: Callable[[], Iterator[_State]],
    report: Callable[[_State], object],
    absent: _State,
    stop: threading.Event | None = None,
) -> None:
    """Reports from a thread of its own, until `stop`. `states` raises OSError if its source is
    not there."""

    stop = stop or threading.Event()

    def run() -> None:
        wait, last = SHORTEST_WAIT, absent
        while not stop.is_set():
            began = time.monotonic()
            try:
                for state in states():
                    if stop.is_set():
                        return
                    if state != last:
                        report(last := state)
            except OSError:
                pass
            except Exception:  # another program said something unforeseen
                log.exception("A sensor failed, and will start again.")
            if last != absent and not stop.is_set():
                report(last := absent)
            lasted = time.monotonic() - began > 1
            time.sleep(wait := SHORTEST_WAIT if lasted else min(2 * wait, LONGEST_WAIT))

    threading.Thread(target=run, name=states.__qualname__, daemon=True).start()
