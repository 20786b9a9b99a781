"""The helper. Each line of its input is the fraction of the time for which the process may run."""

import contextlib
import os
import select
import sys
import time

from pacue_gui.freezer.grip import Grip, LooseError

CYCLE = 0.1
IN_FORCE = 0.75
RETRY = 0.001
LOOK_AGAIN = 0.005


def _cycle(grip: Grip, ended: int) -> None:
    duty, heard, owed = 1.0, 0.0, 0.0
    while ended not in (ready := select.select([0, ended], [], [], 0)[0]):
        began = time.monotonic()
        if ready:
            if not (lines := os.read(0, 1 << 16).split()):
                return
            duty, heard = float(lines[-1]), began
        share = duty if began - heard < IN_FORCE else 1
        # Several processes of one application run at the same times. What a late wake-up takes
        # from one cycle or adds to it is made up for in the next.
        end = (began // CYCLE + 1) * CYCLE
        while not grip.thaw() and time.monotonic() < end:
            time.sleep(RETRY)
        thawed = time.monotonic()
        time.sleep(min(max(share * (end - began) + owed, 0), CYCLE))
        ran = time.monotonic() - thawed
        while share < 1 and not grip.freeze() and time.monotonic() + LOOK_AGAIN < end:
            time.sleep(LOOK_AGAIN)
        time.sleep(max(end - time.monotonic(), 0))
        owed = min(max(owed + share * (time.monotonic() - began) - ran, -CYCLE), CYCLE) * (
            share < 1
        )


def main(pid: int) -> None:
    try:
        with contextlib.suppress(ProcessLookupError, FileNotFoundError):
            ended = os.pidfd_open(pid)
            _cycle(Grip(pid), ended)
    except LooseError as error:
        print(error)
    except OSError as error:
        print(f"It can neither be traced nor given a cgroup of its own: {error.strerror}.")


if __name__ == "__main__":
    main(int(sys.argv[1]))
