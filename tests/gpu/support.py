import importlib.util
import time

import pytest

from benchmarks import workers
from pacue_gui.demo.rig import hooked

FRAMEWORKS = {
    "PyTorch, eager": ["torch"],
    "PyTorch, graphs": ["torch"],
    "PyTorch, decoding": ["torch", "transformers"],
    "PyTorch, compiled": ["torch", "triton"],
    "PyTorch, DataLoader": ["torch"],
    "CuPy": ["cupy"],
    "JAX": ["jax"],
}


def needing(*modules):
    missing = [name for name in modules if not importlib.util.find_spec(name)]
    return pytest.mark.skipif(bool(missing), reason=f"This machine lacks {', '.join(missing)}.")


def frameworks(*names):
    cases = [pytest.param(name, marks=needing(*FRAMEWORKS[name])) for name in names or FRAMEWORKS]
    return pytest.mark.parametrize("framework", cases)


def device_for(devices, api):
    return devices.get(api) or pytest.skip(f"The card has no {api} driver here.")


class Framework:
    """With the hooks, if it has a name."""

    def __init__(self, bench, framework, name=""):
        prefix = hooked(name) if name else []
        self.process = bench.spawn([*prefix, *workers.command("frameworks"), framework])
        self._bench = bench

    def ask(self, line=""):
        self.process.stdin.write(f"{line}\n".encode())
        self.process.stdin.flush()
        for answer in self.process.stdout:
            if answer.startswith(b"="):
                return float(answer[1:])
        raise self._bench.explain(EOFError())

    def speed_until(self, end):
        """Runs a second."""
        runs = [self.ask()]
        while time.monotonic() < end:
            runs.append(self.ask())
        return len(runs) / sum(runs)

    def digest(self, runs):
        for _ in range(runs):
            self.ask()
        return self.process.communicate()[0].split()[-1]


def start_in_front(bench, device, ms):
    """It saturates the card, so everything else is held and cut."""
    scale = bench.calibrate(device, bench.start(device))
    bench.arrange("front", floor=5)
    now = time.monotonic()
    bench.start(device, "front").begin(scale.job(ms), now, now + 3600)
