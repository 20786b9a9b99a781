"""The panel on a real X server, with a window manager and a tray host, worked by xdotool."""

import os
import subprocess

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAccessible, QTextDocument
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QLabel,
    QListView,
    QSystemTrayIcon,
    QTabBar,
)

from benchmarks import programs, workers
from benchmarks.desktop import Desktop, in_terminal
from pacue_gui import client, paths
from pacue_gui.demo.job import Job
from pacue_gui.demo.rig import PACUE, Rig, hooked
from pacue_gui.desktop import login
from pacue_gui.protocol import ProcessorStatus, Recent, Shortage
from pacue_gui.ui import theme
from pacue_gui.ui.app_row import device_button
from pacue_gui.ui.application import Shell, new_application
from tests.support import PIPES, QUIET, ROOT, keep_busy, movable, script, until

SCREENSHOTS = ROOT / "build/screenshots"


def start_tray_host(rig):
    rig.spawn(["trayer", "--edge", "bottom", "--height", "32"], stderr=subprocess.DEVNULL)


@pytest.fixture(scope="session")
def desktop():
    with Rig() as rig:
        desktop = Desktop(rig)
        start_tray_host(rig)
        os.environ["DISPLAY"] = desktop.display
        application = new_application()
        yield desktop
        application.shutdown()  # before its display goes


class User:
    def __init__(self, rig, qtbot, desktop, welcomed):
        self.rig, self.qtbot = rig, qtbot
        rig.environment["DISPLAY"] = desktop.display
        self.manager = rig.start_manager()
        theme.panel_settings().setValue("welcomed", welcomed or None)
        self.shell = Shell()
        self.shell.open_panel()
        self.shell.link.open()
        self.panel, self.tray = self.shell.panel, self.shell.tray
        self.list, self.details = self.panel.overview.list, self.panel.overview.details
        self.until(lambda: self.list.apps.status and self.panel.isActiveWindow())

    def until(self, condition, seconds=30):
        return until(condition, seconds, lambda pause: self.qtbot.wait(round(1000 * pause)))

    def states(self):
        return {app.name: app.state for app in self.list.apps.apps}

    def xdotool(self, *arguments):
        process = self.rig.spawn(["xdotool", *map(str, arguments)])
        self.until(lambda: process.poll() is not None)

    def row(self, name):
        return self.list.visualRect(self.list.apps.index(self.list.apps.names().index(name)))

    def click(self, widget, point=None):
        self.qtbot.wait(50)  # for the layout
        place = widget.mapToGlobal(point or widget.rect().center())
        self.xdotool("mousemove", place.x(), place.y(), "click", 1)

    def drag(self, name, above=None, onto=None):
        self.until((onto or self.list).isVisible)
        self.qtbot.wait(50)  # for the layout
        on_screen = self.list.viewport().mapToGlobal
        start = on_screen(self.row(name).topLeft() + QPoint(150, 30))
        end = (
            onto.mapToGlobal(onto.rect().center())
            if onto
            else on_screen(self.row(above).topLeft() + QPoint(150, 8))
        )
        steps = [("mousemove", *(start + (end - start) * (n / 8)).toTuple()) for n in range(9)]
        moves = [word for step in steps[1:] for word in (*step, "sleep", 0.15)]
        self.xdotool(*steps[0], "mousedown", 1, "sleep", 0.2, *moves, "mouseup", 1)

    def screenshot(self, name):
        self.qtbot.wait(50)
        SCREENSHOTS.mkdir(parents=True, exist_ok=True)
        assert self.panel.grab().save(str(SCREENSHOTS / f"{name}.png"))


@pytest.fixture
def user(desktop, rig, home, qtbot, request):
    user = User(rig, qtbot, desktop, welcomed="first_run" not in request.node.name)
    yield user
    user.shell.close()
    user.tray.icon.hide()
    theme.choose("system")
    user.panel.close()


def test_dragging_or_focusing_gives_hashcat_or_ffmpeg_the_device(user, desktop):
    search = programs.hashcat("panel", programs.ENDLESS_MASK, "-d1")
    user.rig.spawn([*PACUE, "run", "--", *search], stdout=subprocess.DEVNULL)
    user.until(lambda: user.states().get("hashcat") == "running", 200)
    user.rig.spawn(in_terminal("video", [*PACUE, "run", "--", *programs.ffmpeg()]))
    terminal = desktop.window("video")
    desktop.xdotool("windowmove", terminal, 0, 0)
    user.until(lambda: user.states() == {"ffmpeg": "in front", "hashcat": "held for ffmpeg"})

    user.click(user.panel.boost)
    user.until(lambda: not user.list.apps.status.boost)
    user.drag("hashcat", above="ffmpeg")
    user.until(lambda: user.states() == {"hashcat": "running", "ffmpeg": "held for hashcat"})
    assert user.list.apps.names() == ["hashcat", "ffmpeg"]
    assert user.tray.state == "holding"
    user.drag("ffmpeg", above="hashcat")
    user.until(lambda: user.states() == {"ffmpeg": "running", "hashcat": "held for ffmpeg"})
    assert client.status().rank == ["ffmpeg", "hashcat"]

    # The panel has had the focus for all of that, and the terminal is still in front.
    user.click(user.panel.boost)
    user.until(lambda: user.states()["ffmpeg"] == "in front")


def test_dragging_onto_a_processor_moves_an_application(user):
    user.manager.terminate()
    user.manager.wait()
    paths.config_file().write_text("separate_software_devices: true\n")
    user.rig.start_manager()
    user.rig.spawn([*movable("job"), *script("chain", 1 << 18)], **PIPES)
    keep_busy(user.rig.hooked_worker("own"))
    user.until(lambda: [app.would_gain for app in user.list.apps.apps] == [False, True])
    user.until(lambda: "rusticl:llvmpipe" in user.panel.overview.usage)
    user.drag("job", onto=user.panel.overview.usage["rusticl:llvmpipe"])
    user.until(lambda: "job moved to rusticl:llvmpipe" in user.panel.news.text())
    user.until(lambda: "because you moved it" in user.details.why.text())
    user.screenshot("moved")
    user.drag("own", onto=user.panel.overview.usage["rusticl:llvmpipe"])
    user.until(lambda: "own chose its own device" in user.panel.problem.text())


def test_a_batch_is_shown_and_cancelled_and_the_tray_sets_the_mode(user):
    (jobs := user.rig.folder / "renders.txt").write_text("true\nfalse\n" + "sleep 100\n" * 3)
    batch = user.rig.spawn([*PACUE, "batch", "--device", "auto", "--per-gpu", "3", jobs], **QUIET)
    (bar,) = user.until(lambda: list(user.panel.overview.batches.bars.values()))
    user.until(lambda: bar.facts.text() == "2 of 5 done · 3 running · 1 failed")
    user.screenshot("batch")
    user.click(bar.cancel)
    assert user.until(batch.poll) == 130
    user.until(lambda: not user.panel.overview.batches.isVisible())
    user.tray.modes["throughput"].trigger()
    user.until(lambda: user.list.apps.status.mode == "throughput")


def test_a_shortage_of_memory_offers_to_free_some(user):
    user.rig.hooked_worker("ollama")
    user.until(user.list.apps.names)
    user.shell.link.status.disconnect()
    short = Shortage("Hades", "card", 1 << 30, {"ollama": 5 << 30})
    user.panel.overview.show_status(replace(user.list.apps.status, shortage=short))
    user.screenshot("memory")
    user.click(user.panel.overview.memory.free)
    user.until(lambda: "no port here that answers as ollama" in user.panel.problem.text())


def test_the_keyboard_ranks_and_the_menu_gives_a_device(user):
    for name in ("a", "b"):
        user.rig.hooked_worker(name)
    user.until(lambda: user.list.apps.names() == ["a", "b"])
    user.xdotool("key", "Down", "Down", "alt+Up")
    user.until(lambda: user.list.apps.names() == ["b", "a"])
    assert user.list.current().name == "b"

    user.click(user.list.viewport(), device_button(user.row("a")).center())
    menu = user.until(QApplication.activePopupWidget)
    (llvmpipe,) = (action for action in menu.actions() if "rusticl" in action.text())
    user.click(menu, menu.actionGeometry(llvmpipe).center())
    user.until(lambda: "will use rusticl:llvmpipe from its next start" in user.details.note.text())
    assert "llvmpipe" in user.rig.hooked_worker("a").ready.device
    user.click(user.panel.overview.unrank)
    user.until(lambda: user.list.apps.names() == ["a", "b"])


def test_pause_problems_and_a_lost_manager_show_in_the_panel_and_the_tray(user):
    assert QSystemTrayIcon.isSystemTrayAvailable()
    user.until(lambda: user.tray.icon.geometry().isValid())
    assert user.tray.state == "ready"
    user.click(user.panel.pause)
    user.until(lambda: user.tray.state == "paused")
    paths.config_file().write_text("flor: 5\n")
    user.until(lambda: "line 1: Unknown setting 'flor'" in user.panel.problem.text())
    user.screenshot("paused")

    user.manager.kill()
    user.until(lambda: user.tray.state == "stopped")
    user.screenshot("stopped")
    user.click(user.panel.start)
    user.until(lambda: user.tray.state == "paused")

    icon = user.tray.icon.geometry().center()
    user.xdotool("mousemove", icon.x(), icon.y(), "click", 1)
    user.until(lambda: not user.panel.isVisible())


def test_the_overview_shows_history_frames_and_why_and_changes_settings(user, desktop):
    overview, details = user.panel.overview, user.details
    user.until(lambda: overview.usage)
    assert client.status().foreground is None  # the panel has the focus
    user.screenshot("empty")
    user.xdotool("mousemove", 0, 0)  # the details stay as they are under the pointer
    game = user.rig.worker(hooked("game"), workers.command("vulkan"))
    keep_busy(game, game.calibrate().job(4, hz=60))
    keep_busy(user.rig.hooked_worker("ollama"), Job(items=1 << 17, rounds=40))
    desktop.xdotool("windowmove", desktop.window("vulkan"), 0, 0)
    user.until(lambda: user.states() == {"game": "in front", "ollama": "held for game"})
    user.until(lambda: overview.frames.figure.text() in ("59 fps", "60 fps", "61 fps"))
    user.until(lambda: len(overview.usage["cpu"].plot.layers) == 2)
    assert details.why.text().startswith("Held for game. game has the focused window.")
    user.until(lambda: user.panel.log.list.findItems("ollama is held for game.", Qt.MatchEndsWith))
    user.screenshot("holding")
    theme.choose("dark")
    assert user.panel.palette().window().color().lightness() < 50
    user.screenshot("holding-dark")

    user.click(user.list.viewport(), user.row("ollama").topLeft() + QPoint(150, 20))
    user.xdotool("key", "alt+i", "ctrl+a", "4", "0", "Return", "alt+f", "ctrl+a", "2", "4", "Tab")
    user.until(lambda: (user.rig.app("ollama").limit, user.rig.app("ollama").fps) == (40, 24))
    user.xdotool("key", "alt+g", "ctrl+a", "7", "5", "Tab")
    user.until(lambda: user.rig.app("ollama").target == 75)
    user.xdotool("key", "alt+t")
    user.until(lambda: user.rig.app("ollama").tier == "protected")
    user.xdotool("key", "alt+a")
    user.until(lambda: "ollama has no menu entry" in user.panel.problem.text())
    assert not details.always.isChecked()
    user.xdotool("key", "alt+l")
    assert user.panel.log.isVisible()
    user.screenshot("log")


@pytest.mark.parametrize("where", ["panel", "tray"])
def test_a_server_that_the_browser_waits_on_is_not_starved_and_is_linked_in_one_action(
    user, desktop, where
):
    browser = user.rig.worker(hooked("browser"), workers.command("opengl"))
    keep_busy(browser, Job(items=65536, rounds=100))
    desktop.xdotool("windowmove", desktop.window("opengl"), 0, 0)
    keep_busy(user.rig.hooked_worker("server"))
    user.until(lambda: user.states().get("server") == "held for browser")
    kept = user.rig.app("server").launches
    user.until(lambda: user.rig.app("server").launches > kept + 5)
    if where == "panel":
        user.until(user.details.link_now.isVisible)
        user.click(user.details.link_now)
    else:
        (action,) = (a for a in user.tray.menu.actions() if a.text() == "Keep server with browser")
        action.trigger()
    user.until(lambda: user.states() == {"browser": "in front", "server": "in front"})


def test_the_first_run_page_says_what_works_and_enables(user, home):
    setup = user.panel.setup
    assert setup.isVisible()
    findings = {finding.topic: finding for finding in user.until(lambda: setup.findings, 60)}
    assert findings["OpenCL hook"].verdict.value == "ok"
    user.screenshot("first-run")
    user.click(setup.auto)
    user.until(lambda: client.status().device == "auto")
    user.click(setup.enable)
    assert login.is_enabled()
    user.xdotool("key", "space")
    assert not login.is_enabled()
    user.click(setup.done)
    assert user.panel.overview.isVisible()
    assert theme.panel_settings().value("welcomed")


def test_the_first_run_page_runs_the_check_and_shows_its_outcome(user, built, monkeypatch):
    for variable, value in {
        "LD_LIBRARY_PATH": str(built),
        "MODEL_FAULT": "crash",
        "OCL_ICD_VENDORS": "/nonexistent/",
        "VK_ICD_FILENAMES": "/nonexistent",
    }.items():
        monkeypatch.setenv(variable, value)
    setup = user.panel.setup

    def said(words):
        return any(words in finding.text for finding in setup.findings)

    user.until(lambda: said("has not been checked"), 60)
    user.click(setup.trial)
    user.screenshot("checking")
    user.until(lambda: said("cuda:model-a failed"), 90)
    user.screenshot("checked")


def test_every_control_has_a_name_for_screen_readers(user):
    user.rig.hooked_worker("job")
    user.until(lambda: user.details.isVisible() and user.panel.overview.usage)
    kinds = QAbstractButton, QAbstractSpinBox, QComboBox, QTabBar, QListView
    controls = [control for kind in kinds for control in user.panel.findChildren(kind)]
    named = [
        c for c in controls if c.window() is user.panel and not isinstance(c.parent(), QTabBar)
    ]
    assert len(named) > 15
    unnamed = [
        c for c in named if not QAccessible.queryAccessibleInterface(c).text(QAccessible.Name)
    ]
    assert unnamed == []


def test_video_memory_and_a_sleeping_gpu_are_shown(user):
    """There is no GPU, so this is the status that one would give."""
    user.rig.hooked_worker("job")
    status = user.until(lambda: user.list.apps.apps and user.list.apps.status)
    user.shell.link.close()
    apps = [
        replace(status.apps[0], name=name, processor="a", memory=size << 20, usage=usage)
        for name, size, usage in (("ComfyUI", 5200, 0.6), ("vim", 300, 0.2))
    ]
    cards = [
        ProcessorStatus("a", "Radeon RX 7600", 0.8, {"ComfyUI": 0.6}, 5500 << 20, 8 << 30, False),
        ProcessorStatus("b", "GeForce RTX 4060", 0, {}, None, 8 << 30, True),
    ]
    user.shell.link.status.emit(replace(status, apps=apps, processors=cards))
    user.shell.link.recent.emit(
        Recent({"a": {"ComfyUI": [0.6] * 60, "vim": [0, 0.2] * 30}}, [], [])
    )
    graphs = user.panel.overview.usage
    assert graphs["a"].facts.text() == "Memory 5.4 GiB of 8.0 GiB · Open in ComfyUI"
    assert graphs["b"].figure.text() == "Asleep"
    assert "5.1 GiB of video memory" in user.details.facts.text()
    user.screenshot("two-gpus")


def test_names_stay_text(user):
    name = "<h1>&amp;"
    keep_busy(user.rig.worker(hooked(name)))
    user.until(lambda: name in user.states())
    tip = QTextDocument()
    tip.setHtml(user.list.apps.index(0).data(3))
    assert tip.toPlainText().startswith(f"{name}: ")
    user.until(lambda: name in user.panel.overview.usage["cpu"].facts.text())
    labels = [label for label in user.panel.findChildren(QLabel) if name in label.text()]
    assert len(labels) >= 2
    assert {label.textFormat() for label in labels} == {Qt.PlainText}
