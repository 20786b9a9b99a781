import os
from pathlib import Path

import pytest

from pacue_gui.demo.rig import Rig

ROOT = Path(__file__).parent.parent


def pytest_configure():
    # Drivers take most of a cold run to compile kernels, so their caches are kept.
    os.environ["XDG_CACHE_HOME"] = str(ROOT / "build/test-cache")
    os.environ["XDG_DATA_HOME"] = str(ROOT / "build/test-data")
    for variable in ("XDG_CACHE_HOME", "XDG_DATA_HOME"):
        Path(os.environ[variable]).mkdir(parents=True, exist_ok=True)
    os.environ["RUSTICL_ENABLE"] = "llvmpipe"
    for variable in ("WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "DBUS_SESSION_BUS_ADDRESS"):
        os.environ.pop(variable, None)


@pytest.fixture
def rig(monkeypatch):
    """Private folders, for this process too, and no manager yet."""
    with Rig() as rig:
        for variable in ("XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
            monkeypatch.setenv(variable, rig.environment[variable])
        (rig.folder / "pacue").mkdir()
        yield rig


@pytest.fixture
def manager(rig):
    return rig.start_manager()
