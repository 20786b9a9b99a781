"""Prints the OpenCL devices, a line each. Run as a child, since a driver can crash or hang.

hooks/opencl/devices.cpp describes devices the same way.
"""

import contextlib
import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

import pyopencl as cl


def all_devices() -> Iterator[cl.Device]:
    platforms = []
    with contextlib.suppress(cl.Error):  # no driver is installed
        platforms = cl.get_platforms()
    for platform in platforms:
        with contextlib.suppress(cl.Error):  # a platform with no device
            yield from platform.get_devices()


def _pci_address(device: cl.Device) -> str:
    if "cl_khr_pci_bus_info" in device.extensions:
        info: Any = device.get_info(cl.device_info.PCI_BUS_INFO_KHR)
        parts = info.pci_domain, info.pci_bus, info.pci_device, info.pci_function
    elif "cl_nv_device_attribute_query" in device.extensions:
        parts = device.pci_domain_id_nv, device.pci_bus_id_nv, *divmod(device.pci_slot_id_nv, 8)
    elif "cl_amd_device_attribute_query" in device.extensions:
        topology = device.topology_amd
        parts = 0, topology.bus & 0xFF, topology.device, topology.function
    else:
        return ""
    return "{:04x}:{:02x}:{:02x}.{:x}".format(*parts) if any(parts) else ""


def main() -> None:
    namesakes: Counter[tuple[str, str]] = Counter()
    for device in all_devices():
        names = device.platform.name, device.name
        found = {"api": "opencl", "platform": names[0], "name": names[1], "type": device.type}
        found |= {"ordinal": namesakes[names], "memory": device.global_mem_size}
        namesakes[names] += 1
        with contextlib.suppress(cl.Error):
            found["pci"] = _pci_address(device)
        with contextlib.suppress(cl.Error):
            found["integrated"] = bool(device.host_unified_memory)
        print(json.dumps(found), flush=True)


if __name__ == "__main__":
    main()
