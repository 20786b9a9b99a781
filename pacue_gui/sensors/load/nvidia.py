"""NVIDIA's driver, through NVML."""

import contextlib
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from statistics import fmean
from typing import Any

import pynvml

from pacue_gui.sensors.load.base import Reading

# Polling keeps a laptop's GPU awake, so one that is idle is left alone for long enough to sleep.
IDLE_SECONDS = 10
LEAVE_SECONDS = 40


def driver_problem() -> str | None:
    try:
        pynvml.nvmlInit()
        pynvml.nvmlShutdown()
    except pynvml.NVMLError as error:
        return str(error)
    return None


class Nvidia:
    def __init__(self, root: Path = Path("/")) -> None:
        self._cards = root / "sys/bus/pci/drivers/nvidia"
        self._open = False
        self._leave_until = 0.0
        self._last_busy = 0.0
        self._last_sample: dict[str, int] = {}

    def read(self, now: float, urgent: Collection[int]) -> list[Reading]:
        power = [self._power(card) for card in self._cards.glob("*:*")]
        if now < self._leave_until or any(status == "suspended" for status, _ in power):
            self.rest()  # NVML wakes every card as it starts
            return []
        try:
            if not self._open:
                pynvml.nvmlInit()
                self._open, self._last_busy = True, now
            cards = map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount()))
            readings = [reading for card in cards for reading in self._read_card(card)]
        except pynvml.NVMLError:  # no driver, or one that has just been upgraded
            self._leave(now)
            return []
        if any(reading.load for reading in readings):
            self._last_busy = now
        elif now - self._last_busy > IDLE_SECONDS and any(slept for _, slept in power):
            self._leave(now)
        return readings

    def rest(self) -> None:
        if self._open:
            self._open = False
            with contextlib.suppress(pynvml.NVMLError):
                pynvml.nvmlShutdown()

    def _leave(self, now: float) -> None:
        self._leave_until = now + LEAVE_SECONDS
        self.rest()

    @staticmethod
    def _power(card: Path) -> tuple[str, bool]:
        """Its state, and whether it has ever slept."""
        try:
            slept = int((card / "power/runtime_suspended_time").read_text()) > 0
            return (card / "power/runtime_status").read_text().strip(), slept
        except OSError:
            return "active", False

    def _read_card(self, card: Any) -> list[Reading]:
        pci = pynvml.nvmlDeviceGetPciInfo(card)
        address = f"{pci.domain:04x}:{pci.bus:02x}:{pci.device:02x}.0"
        memory: dict[int, int | None] = {}
        for processes in (
            pynvml.nvmlDeviceGetComputeRunningProcesses,
            pynvml.nvmlDeviceGetGraphicsRunningProcesses,
        ):
            with contextlib.suppress(pynvml.NVMLError):
                for process in processes(card):  # one on both lists has the same memory on each
                    memory[process.pid] = process.usedGpuMemory or memory.get(process.pid)

        since = self._last_sample.get(address, 0)
        loads = defaultdict(list)
        with contextlib.suppress(pynvml.NVMLError):  # no samples since then, or not supported
            for sample in pynvml.nvmlDeviceGetProcessUtilization(card, since):
                if sample.timeStamp > since:
                    loads[sample.pid].append(min(sample.smUtil, 100) / 100)
                    self._last_sample[address] = max(
                        self._last_sample.get(address, 0), sample.timeStamp
                    )
        name = pynvml.nvmlDeviceGetName(card)
        return [
            Reading(pid, address, fmean(loads.get(pid, [0])), size, name)
            for pid, size in memory.items()
        ]
