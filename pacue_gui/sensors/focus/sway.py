"""Focus on sway, from its IPC events. Those of i3 carry no pid, so it is followed as X11."""

import json
import os
import socket
import struct
from collections.abc import Iterator
from typing import Any

from pacue_gui.sensors.focus.base import Desktop, Focus, connect_to, first_to_answer

_HEADER = struct.Struct("=6sII")
_SUBSCRIBE, _GET_OUTPUTS, _GET_TREE = 2, 3, 4


def _receive(link: socket.socket) -> Any:
    header = link.recv(_HEADER.size, socket.MSG_WAITALL)
    if len(header) < _HEADER.size:
        raise ConnectionError("sway has gone")
    return json.loads(link.recv(_HEADER.unpack(header)[1], socket.MSG_WAITALL).decode("latin-1"))


def _ask(link: socket.socket, kind: int, payload: bytes = b"") -> Any:
    link.sendall(_HEADER.pack(b"i3-ipc", len(payload), kind) + payload)
    return _receive(link)


def _windows(node: Any) -> Iterator[Any]:
    if node.get("pid") or node.get("window"):
        yield node
    for child in node.get("nodes", []) + node.get("floating_nodes", []):
        yield from _windows(child)


class Sway(Desktop):
    name = "sway"

    def __init__(self) -> None:
        self._path, self._events = first_to_answer(os.environ.get("SWAYSOCK"), "sway-ipc.*.sock")

    def changes(self) -> Iterator[Focus]:
        _ask(self._events, _SUBSCRIBE, b'["window", "workspace"]')
        while True:
            with connect_to(self._path) as link:
                windows = list(_windows(_ask(link, _GET_TREE)))
                modes = [output.get("current_mode") or {} for output in _ask(link, _GET_OUTPUTS)]
            hz = max((mode.get("refresh", 0) for mode in modes), default=0) / 1000
            front: Any = next((window for window in windows if window["focused"]), {})
            pids = frozenset(filter(None, (window.get("pid") for window in windows)))
            yield Focus(front.get("pid"), pids, front.get("window"), hz)
            while _receive(self._events).get("change") not in ("focus", "new", "close"):
                pass

    def close(self) -> None:
        self._events.close()
