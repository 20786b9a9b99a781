"""Frames on X11 and Xwayland, from the Damage extension."""

import contextlib
import select
import time

import xcffib.damage

from pacue_gui.sensors.focus.base import Focus
from pacue_gui.sensors.focus.x11 import Server, connection_errors
from pacue_gui.sensors.frames.base import BATCH_SECONDS, SAME_FRAME_NS, Clock, Draws


def draws(focus: Focus) -> Draws:
    with contextlib.closing(Server()) as server, connection_errors():
        window = focus.x11_window or server.focus().x11_window
        if not window or server.pids([window]) != [focus.pid] or not server.has("DAMAGE"):
            raise ConnectionError("that is no X11 window")
        x, clock = server.connection, Clock()
        extension, damage = x(xcffib.damage.key), x.generate_id()
        extension.QueryVersion(1, 1).reply()
        extension.CreateChecked(damage, window, xcffib.damage.ReportLevel.NonEmpty).check()
        while True:
            if not (event := x.poll_for_event()):
                if not select.select([x.get_file_descriptor()], [], [], 2 * BATCH_SECONDS)[0]:
                    yield []
            elif isinstance(event, xcffib.damage.NotifyEvent):
                clock.align(event.timestamp, now := time.monotonic_ns())
                # This thread's clock is finer, and the server's does not wait for this thread.
                yield [min(now, clock.convert(event.timestamp + 1))]
                time.sleep(SAME_FRAME_NS / 1e9)
                extension.Subtract(damage, 0, 0)
                x.flush()
