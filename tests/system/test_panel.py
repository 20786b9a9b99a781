"""The panel on a real X server, with a window manager and a tray host, worked by xdotool."""

import os
import subprocess

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from benchmarks import programs
from benchmarks.desktop import Desktop, in_terminal
from pacue_gui import client, paths
from pacue_gui.demo.rig import PACUE, Rig, hooked
from pacue_gui.errors import NoManagerError
from pacue_gui.ui.app_row import device_button
from pacue_gui.ui.link import Link
from pacue_gui.ui.panel import Panel
from pacue_gui.ui.tray import Tray
from tests.support import ROOT, keep_busy, run, state, until

SCREENSHOTS = ROOT / "build/screenshots"


def start_tray_host(rig):
    rig.spawn(["trayer", "--edge", "bottom", "--height", "32"], stderr=subprocess.DEVNULL)


@pytest.fixture(scope="session")
def desktop():
    with Rig() as rig:
        desktop = Desktop(rig)
        start_tray_host(rig)
        os.environ["DISPLAY"] = desktop.display
        application = QApplication(["tests"])
        yield desktop
        application.shutdown()  # before its display goes


class User:
    def __init__(self, rig, qtbot, desktop):
        self.rig, self.qtbot = rig, qtbot
        rig.environment["DISPLAY"] = desktop.display
        self.manager = rig.start_manager()
        self.link = Link()
        self.panel = Panel(self.link)
        self.tray = Tray(self.link, self.panel)
        self.list = self.panel.list
        self.link.open()
        self.panel.show()
        self.tray.show()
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
        place = widget.mapToGlobal(point or widget.rect().center())
        self.xdotool("mousemove", place.x(), place.y(), "click", 1)

    def drag(self, name, above):
        on_screen = self.list.viewport().mapToGlobal
        start = on_screen(self.row(name).topLeft() + QPoint(150, 30))
        end = on_screen(self.row(above).topLeft() + QPoint(150, 8))
        steps = [
            ("mousemove", start.x(), start.y() + (end.y() - start.y()) * n // 8) for n in range(9)
        ]
        moves = [word for step in steps[1:] for word in (*step, "sleep", 0.15)]
        self.xdotool(*steps[0], "mousedown", 1, "sleep", 0.2, *moves, "mouseup", 1)

    def screenshot(self, name):
        SCREENSHOTS.mkdir(parents=True, exist_ok=True)
        assert self.panel.grab().save(str(SCREENSHOTS / f"{name}.png"))


@pytest.fixture
def user(desktop, rig, qtbot):
    user = User(rig, qtbot, desktop)
    yield user
    user.link.close()
    user.tray.hide()
    user.panel.close()


def test_dragging_or_focusing_gives_hashcat_or_ffmpeg_the_device(user, desktop):
    user.screenshot("empty")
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
    user.screenshot("holding")


def test_the_keyboard_ranks_and_the_menu_gives_a_device(user):
    for name in ("a", "b"):
        user.rig.hooked_worker(name)
    user.until(lambda: user.list.apps.names() == ["a", "b"])
    user.xdotool("key", "Down", "Down", "alt+Up")
    user.until(lambda: user.list.apps.names() == ["b", "a"])
    assert user.list.current().name == "b"

    user.click(user.list.viewport(), device_button(user.row("a")).center())
    menu = user.until(QApplication.activePopupWidget)
    (llvmpipe,) = (action for action in menu.actions() if "llvmpipe" in action.text())
    user.click(menu, menu.actionGeometry(llvmpipe).center())
    user.until(lambda: "will use rusticl:llvmpipe from its next start" in user.panel.note.text())
    assert "llvmpipe" in user.rig.hooked_worker("a").ready.device
    user.click(user.panel.unrank)
    user.until(lambda: user.list.apps.names() == ["a", "b"])


def test_pause_problems_and_a_lost_manager_show_in_the_panel_and_the_tray(user):
    assert QSystemTrayIcon.isSystemTrayAvailable()
    user.until(lambda: user.tray.geometry().isValid())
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

    icon = user.tray.geometry().center()
    user.xdotool("mousemove", icon.x(), icon.y(), "click", 1)
    user.until(lambda: not user.panel.isVisible())


def test_names_stay_text(user):
    name = "<h1>&amp;"
    keep_busy(user.rig.worker(hooked(name)))
    user.until(lambda: name in user.states())
    tip = QTextDocument()
    tip.setHtml(user.list.apps.index(0).data(3))
    assert tip.toPlainText().startswith(f"{name}: ")


def has_manager():
    try:
        return bool(client.status())
    except NoManagerError:
        return False


@pytest.mark.parametrize("tray", [False, True])
def test_pacue_starts_a_manager_and_closing_it_quits_only_without_a_tray(rig, tray):
    desktop = Desktop(rig)
    if tray:
        start_tray_host(rig)
        desktop.window("panel")
    process = rig.spawn(PACUE)
    window = desktop.window("PACUE")
    until(has_manager)
    desktop.xdotool("windowactivate", "--sync", window, "key", "alt+F4")
    if tray:
        until(
            lambda: (
                run(rig, "xdotool", "search", "--onlyvisible", "--name", "^PACUE$", code=None)
                .stdout.split()
                .count(str(window))
                == 0
            )
        )
        rig.hooked_worker("job")
        assert state(rig, "job") == "idle"
        process.terminate()
    assert process.wait(30) == 0
    assert not has_manager()


def test_the_demo_animates_a_window(rig):
    desktop = Desktop(rig)
    process = rig.spawn([*PACUE, "demo", "--seconds", "1"], stdout=subprocess.PIPE)
    window = desktop.window("PACUE demo")
    pictures = set()

    def look():
        crop = "-crop", "300x200+20+20", "-format", "%#", "info:"
        pictures.add(run(rig, "import", "-window", window, *crop).stdout)
        return len(pictures) > 30

    until(look)
    process.terminate()
    assert b"Alone" in process.stdout.read()
    assert process.wait() == 0
