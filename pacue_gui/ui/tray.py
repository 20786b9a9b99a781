"""The tray icon and its menu."""

from PySide6.QtWidgets import QApplication, QMenu, QSystemTrayIcon

from pacue_gui.protocol import Status, Switch
from pacue_gui.ui.icons import state_icon
from pacue_gui.ui.link import Link
from pacue_gui.ui.panel import Panel, headline_for


class Tray(QSystemTrayIcon):
    def __init__(self, link: Link, panel: Panel) -> None:
        super().__init__()
        self.state = ""
        self._panel = panel
        self._menu = QMenu()
        self._menu.addAction("&Open the panel", self._open_panel)
        self._boost = self._menu.addAction("&Boost the application in front")
        self._pause = self._menu.addAction("&Pause")
        self._menu.addSeparator()
        self._menu.addAction("&Quit", QApplication.quit)
        self.setContextMenu(self._menu)
        self._boost.setCheckable(True)
        self._pause.setCheckable(True)
        self._show_state("stopped", "Starting")

        self._boost.triggered.connect(lambda on: link.send(Switch(boost=on)))
        self._pause.triggered.connect(lambda on: link.send(Switch(paused=on)))
        self.activated.connect(self._on_activated)
        link.status.connect(self._show_status)
        link.lost.connect(lambda: self._show_state("stopped", "Not running"))

    def _open_panel(self) -> None:
        self._panel.showNormal()
        self._panel.raise_()
        self._panel.activateWindow()

    def _on_activated(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason != QSystemTrayIcon.ActivationReason.Trigger:
            return
        if self._panel.isVisible() and not self._panel.isMinimized():
            self._panel.hide()
        else:
            self._open_panel()

    def _show_status(self, status: Status) -> None:
        holding = any(app.held for app in status.apps)
        state = "paused" if status.paused else "holding" if holding else "ready"
        self._show_state(state, headline_for(status))
        self._boost.setChecked(status.boost)
        self._pause.setChecked(status.paused)

    def _show_state(self, state: str, words: str) -> None:
        # Each change is a message to the tray's host.
        if state != self.state:
            self.state = state
            self.setIcon(state_icon(state))
            self._boost.setEnabled(state != "stopped")
            self._pause.setEnabled(state != "stopped")
        if (tip := f"PACUE. {words}") != self.toolTip():
            self.setToolTip(tip)
