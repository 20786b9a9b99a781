"""Prints the OpenCL devices, a line each. Run as a child, since a driver can crash or hang."""

import contextlib
import ctypes
from collections.abc import Iterator
from dataclasses import replace

import msgspec
import pyopencl as cl

from pacue_gui import layout, paths
from pacue_gui.sensors.devices import describe


def all_devices() -> Iterator[cl.Device]:
    platforms = []
    with contextlib.suppress(cl.Error):  # no driver is installed
        platforms = cl.get_platforms()
    for platform in platforms:
        with contextlib.suppress(cl.Error):  # a platform with no device
            yield from platform.get_devices()


def main() -> None:
    hook = ctypes.CDLL(str(paths.opencl_hook()))
    for device in all_devices():
        identity = layout.Identity()
        hook.pacueIdentify(ctypes.c_void_p(device.int_ptr), ctypes.byref(identity))
        found = replace(describe(identity), memory=device.global_mem_size)
        with contextlib.suppress(cl.Error):
            found = replace(found, integrated=bool(device.host_unified_memory))
        print(msgspec.json.encode(found).decode(), flush=True)


if __name__ == "__main__":
    main()
