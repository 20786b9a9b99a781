"""Finds devices, names them, and works out which processor each is."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from typing import Literal

import msgspec

from pacue_gui import layout
from pacue_gui.naming import readable
from pacue_gui.protocol import Device

CPU = "cpu"
PROBE_TIME = 20
_CL_CPU, _CL_GPU = 2, 4
_SHORT_PLATFORMS = {"portable": "pocl"}
_SOFTWARE = re.compile(r"llvmpipe|softpipe|swiftshader", re.IGNORECASE)


@dataclass(frozen=True)
class Description:
    """A device as a driver describes it, to the probe or to a hook."""

    api: str
    platform: str
    name: str
    type: int
    ordinal: int = 0
    pci: str = ""
    memory: int = 0
    integrated: bool = False


def describe(identity: layout.Identity) -> Description:
    api, platform, name, pci = (
        readable(raw) for raw in (identity.api, identity.platform, identity.name, identity.pci)
    )
    return Description(api, platform, name, identity.type, identity.ordinal, pci)


def _slug(text: str) -> str:
    # What stands in brackets is a trade mark, or a version that changes with the next update.
    return "-".join(re.findall(r"[a-z0-9]+", re.sub(r"\(.*?\)", " ", text).lower()))


class Catalogue:
    """The devices that the probe found, and any more that applications turn out to have."""

    def __init__(self, separate_software: bool = False) -> None:
        self.devices: list[Device] = []
        self.problem: str | None = None
        self._separate_software = separate_software

    def add(self, found: Description) -> Device:
        for device in self.devices:
            if (device.api, device.platform, device.name, device.pci) == (
                (found.api, found.platform, found.name, found.pci)
            ) and (found.pci or device.ordinal == found.ordinal):
                return device

        vendor = _slug(found.platform).partition("-")[0]
        stem = f"{_SHORT_PLATFORMS.get(vendor, vendor)}:{_slug(found.name)}"
        identifier, taken = stem, {device.id for device in self.devices}
        for number in range(2, len(taken) + 2):
            if identifier in taken:
                identifier = f"{stem}-{number}"

        software = bool(found.type & _CL_CPU or _SOFTWARE.search(found.name))
        kind: Literal["gpu", "cpu", "accelerator"] = (
            "cpu" if software else "gpu" if found.type & _CL_GPU else "accelerator"
        )
        shared = CPU if software and not self._separate_software else None
        device = Device(
            id=identifier,
            name=found.name,
            type=kind,
            api=found.api,
            platform=found.platform,
            processor=shared or found.pci or identifier,
            ordinal=found.ordinal,
            pci=found.pci,
            memory=found.memory,
            integrated=found.integrated and not software,
        )
        self.devices.append(device)
        return device


def probe(separate_software: bool = False) -> Catalogue:
    """With no driver the catalogue is empty. A broken one costs only the devices after it."""
    catalogue = Catalogue(separate_software)
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", "pacue_gui.sensors.probe"],
            env=os.environ | {"PACUE_SOCKET": ""},  # PACUE's own hook would hide devices
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PROBE_TIME,
        )
        output = child.stdout
        if child.returncode:
            said = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            catalogue.problem = f"Listing OpenCL devices failed (exit {child.returncode}). {said}"
    except subprocess.TimeoutExpired as late:
        output = late.stdout or b""
        catalogue.problem = f"An OpenCL driver did not answer within {PROBE_TIME} s."
    for line in output.splitlines():
        if line.startswith(b'{"api"'):  # drivers print things too
            catalogue.add(msgspec.json.decode(line, type=Description))
    return catalogue
