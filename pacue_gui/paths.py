"""Where PACUE's files are."""

import os
from pathlib import Path

import platformdirs

import pacue_gui
from pacue_gui.errors import PacueError


def runtime_folder() -> Path:
    # The manager makes this folder private itself, and checks that it is.
    base = os.environ.get("XDG_RUNTIME_DIR")
    return Path(base, "pacue") if base else Path(f"/tmp/pacue-{os.geteuid()}")


def client_socket() -> Path:
    return runtime_folder() / "manager.sock"


def hook_socket() -> Path:
    return runtime_folder() / "hooks.sock"


def config_file() -> Path:
    return platformdirs.user_config_path("pacue") / "config.yaml"


def choices_file() -> Path:
    return platformdirs.user_config_path("pacue") / "choices.yaml"


def log_file() -> Path:
    return platformdirs.user_state_path("pacue") / "manager.log"


def sources_folder() -> Path:
    return platformdirs.user_cache_path("pacue") / "sources"


def installed(name: str) -> Path:
    """A file that the build installs. An editable install has it apart from the Python files."""
    for folder in pacue_gui.__path__:
        if (path := Path(folder, name)).exists():
            return path
    raise PacueError(f"{name} is missing from this installation. Install PACUE again.")


def opencl_hook() -> Path:
    return installed("hooks/libpacue-opencl.so")
