import json

import pytest

from pacue_gui.check import results
from pacue_gui.demo.rig import Rig
from tests.support import pacue

pytestmark = [pytest.mark.gpu, pytest.mark.timeout(440)]


def test_the_check_passes_and_proves_graphs_in_parts(devices):
    with Rig() as rig:
        done = pacue(rig, "check", "--json", code=None, timeout=400)
        print(pacue(rig, "report").stdout)
    assert done.returncode == 0, done.stdout + done.stderr
    passed = {(c["device"], c["name"]) for c in json.loads(done.stdout)["checks"] if c["passed"]}
    assert (devices["cuda"].id, results.CUT) in passed
