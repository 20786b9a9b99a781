"""Which processes draw for a headset. They have no window that could have the focus."""

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path

COMPOSITORS = {"vrcompositor", "monado-service", "wivrn-server"}
_RUNTIME = re.compile(rb"/(vrclient(_x64)?|libopenxr_(monado|wivrn))\.")


def clients(pids: Iterable[int]) -> frozenset[int]:
    """Those that have loaded a runtime's own library, as its loader does for a session."""
    found = set()
    for pid in pids:
        with contextlib.suppress(OSError):
            if _RUNTIME.search(Path(f"/proc/{pid}/maps").read_bytes()):
                found.add(pid)
    return frozenset(found)
