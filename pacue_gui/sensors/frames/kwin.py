"""Frames on Plasma, from a script that is in KWin only while they are wanted: resources/kwin."""

import contextlib
import time

import msgspec

from pacue_gui.sensors.focus.base import Focus
from pacue_gui.sensors.focus.kwin import Script
from pacue_gui.sensors.frames.base import BATCH_SECONDS, Clock, Draws


def draws(focus: Focus) -> Draws:
    clock = Clock()
    with contextlib.closing(Script("frames")) as script:
        script.start()
        while True:
            times = []
            with contextlib.suppress(TimeoutError):
                said = script.hear(3 * BATCH_SECONDS, focus.pid or 0)
                sent, *times = msgspec.json.decode(said, type=list[int])
                clock.align(sent, time.monotonic_ns())
            yield [clock.convert(each) for each in times]
