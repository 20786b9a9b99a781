import pytest

from pacue_gui import paths
from pacue_gui.errors import PacueError
from pacue_gui.policy.model import AppPreferences
from pacue_gui.protocol import Rank, Set, Switch
from pacue_gui.settings.store import Store

pytestmark = pytest.mark.usefixtures("rig")
CONFIG = (
    "# mine\nfloor: 10%\nrank: [blender, no]\napps:\n  café:\n    limit: 50\n    protect: yes\n"
)


def change(store, request):
    store.change(request, list)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_config_reads_the_same_however_it_was_saved(encoding, newline):
    paths.config_file().write_text(CONFIG, encoding, newline=newline)
    store = Store()
    assert store.problems() == []
    assert (store.preferences.floor, store.preferences.rank) == (10, ("blender", "no"))
    assert store.preferences.of("café") == AppPreferences(limit=50, protect=True)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (b"floor: 5\nrank: [a, b\nboost: true\n", 3, "flow sequence at line 2"),
        (b"apps:\n\thashcat: {}\n", 2, r"'\t'"),
        (b"\nflor: 5\n", 2, "Unknown setting 'flor'. Did you mean 'floor'?"),
        (b"apps:\n  x:\n    limit: 0\n", 3, "limit must be a number from 1 to 100"),
        (b"apps:\n  x:\n    share: .nan\n", 3, "share must be a number"),
        (b"apps:\n  x: {hook: maybe}\n", 2, "hook must be true or false"),
        (b"apps:\n  x: {}\n  x: {}\n", 3, "'x' appears twice"),
        (b"apps:\n  x: 5\n", 2, "key: value"),
        (b"rank: blender\n", 1, "must be a list"),
        (b"floor: [5]\n", 1, "single value"),
        (b"version: 2\n", 1, "reads version 1"),
        (b"floor: 5\n# caf\xe9\n", 2, "UTF-8"),
    ],
)
def test_a_broken_edit_names_its_line_and_keeps_the_last_good_settings(text, line, cause):
    paths.config_file().write_text(CONFIG)
    store = Store()
    paths.config_file().write_bytes(text)
    store.refresh()
    (problem,) = store.problems()
    assert problem.startswith(f"{paths.config_file()}, line {line}: ")
    assert cause in problem
    assert store.preferences.floor == 10


def test_an_unknown_device_is_reported_with_its_line():
    paths.config_file().write_text("apps:\n  x:\n    device: gone\n")
    (problem,) = Store().problems([])
    assert "config.yaml, line 3: Unknown device 'gone'" in problem


def test_choices_override_the_config_and_never_touch_it():
    paths.config_file().write_text(CONFIG)
    names = ["no", "1.10", "a: b", "null", "#x", "<<", "日本語"]
    for request in (Rank(names), Set("café", {"limit": "20"}), Switch(paused=True)):
        change(Store(), request)
    preferences = Store().preferences
    assert (preferences.rank, preferences.paused) == (tuple(names), True)
    assert preferences.of("café") == AppPreferences(limit=20, protect=True)
    change(Store(), Set("café", {"limit": ""}))
    assert Store().preferences.of("café").limit == 50
    assert paths.config_file().read_text() == CONFIG


def test_a_refused_change_saves_no_part_of_itself():
    store = Store()
    change(store, Set("x", {"share": "2"}))
    with pytest.raises(PacueError, match="Unknown device"):
        change(store, Set("x", {"share": "3", "device": "gone"}))
    assert store.preferences.of("x").share == Store().preferences.of("x").share == 2


def test_broken_choices_are_not_overwritten():
    paths.choices_file().write_text("rank: [a, b\n")
    with pytest.raises(PacueError, match=r"choices\.yaml, line 2"):
        change(Store(), Switch(paused=True))
    assert paths.choices_file().read_text() == "rank: [a, b\n"


def test_choices_of_format_version_1_open():
    paths.choices_file().write_text(
        "version: 1\nboost: false\nrank:\n- b\napps:\n  b:\n    share: 2.5\n    link: c\n"
    )
    preferences = Store().preferences
    assert (preferences.boost, preferences.rank) == (False, ("b",))
    assert preferences.of("b") == AppPreferences(share=2.5, link="c")
    assert preferences.of("obs").protect
