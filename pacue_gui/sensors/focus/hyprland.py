"""Focus on Hyprland, from its event socket."""

import json
import os
from collections.abc import Iterator
from typing import Any

from pacue_gui.sensors.focus.base import Desktop, Focus, connect_to, first_to_answer

_EVENTS = (b"activewindowv2>>", b"openwindow>>", b"closewindow>>")


class Hyprland(Desktop):
    name = "Hyprland"

    def __init__(self) -> None:
        folder, instance = map(os.environ.get, ("XDG_RUNTIME_DIR", "HYPRLAND_INSTANCE_SIGNATURE"))
        named = instance and f"{folder}/hypr/{instance}/.socket2.sock"
        self._path, self._events = first_to_answer(named, "hypr/*/.socket2.sock")

    def changes(self) -> Iterator[Focus]:
        yield self._focus()
        with self._events.makefile("rb") as lines:
            for line in lines:
                if line.startswith(_EVENTS):
                    yield self._focus()

    def close(self) -> None:
        self._events.close()

    def _focus(self) -> Focus:
        pid = self._ask(b"j/activewindow").get("pid", 0)
        pids = frozenset(window["pid"] for window in self._ask(b"j/clients"))
        hz = max((monitor["refreshRate"] for monitor in self._ask(b"j/monitors")), default=0)
        return Focus(pid if pid > 0 else None, pids, refresh_hz=hz)

    def _ask(self, command: bytes) -> Any:
        # Hyprland stands still from the moment that this socket is opened until it has a request.
        with connect_to(self._path.with_name(".socket.sock")) as link, link.makefile("rb") as reply:
            link.sendall(command)
            return json.loads(reply.read().decode("latin-1"), strict=False)
