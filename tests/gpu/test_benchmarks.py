import sys

import pytest

from tests.gpu.support import needing
from tests.support import run

pytestmark = [pytest.mark.gpu, pytest.mark.timeout(440), needing("cuda")]


def meets_its_targets(rig, rows):
    options = "--api", "cuda", "--only", rows, "--repeats", 2
    table = run(rig, sys.executable, "-m", "benchmarks", *options, timeout=420).stdout
    print(table)
    return "| ---" in table and "miss**" not in table


@pytest.mark.parametrize(
    "rows",
    [
        "Python",
        pytest.param("PyTorch", marks=needing("torch")),
        pytest.param("CuPy", marks=needing("cupy")),
    ],
)
def test_the_uncontended_cost(rig, rows):
    assert meets_its_targets(rig, f"Uncontended cost: {rows}")


@pytest.mark.parametrize(
    "rows",
    [
        r"(Paced foreground|Other sizes and habits): \d+ Hz, \d x (1|0.01) ms",
        "Shares: (1 / 20|0.4 / 7 / 90)$|saturates|limit=50: 2 ms",
    ],
    ids=["frames", "shares"],
)
def test_the_gate(rig, rows):
    assert meets_its_targets(rig, rows)
