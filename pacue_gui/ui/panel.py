"""The window."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QLabel, QPushButton, QVBoxLayout, QWidget

from pacue_gui.protocol import Rank, Status, Switch
from pacue_gui.ui.app_list import AppList
from pacue_gui.ui.icons import state_icon
from pacue_gui.ui.link import Link

HINT = "Drag applications into order, or press Alt+Up and Alt+Down. Enter chooses a device."
REFUSAL_MS = 10_000


def plain_label(text: str = "", wrap: bool = False) -> QLabel:
    """Names come from other programs, and must never be read as markup."""
    return QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)


def headline_for(status: Status) -> str:
    if status.paused:
        return "Paused: nothing is held"
    if held := [app for app in status.apps if app.held]:
        return f"Holding {len(held)} application{'s' * (len(held) > 1)}"
    return "Nothing needs holding"


class Panel(QWidget):
    def __init__(self, link: Link) -> None:
        super().__init__()
        self._link = link
        self.setWindowTitle("PACUE")
        self.setWindowIcon(state_icon("ready"))
        self.resize(680, 440)

        self.headline = plain_label("Starting…")
        self.headline.setStyleSheet("font-size: 14pt; font-weight: 600")
        self.load = plain_label(wrap=True)
        self.boost = QCheckBox("&Boost the application in front")
        self.pause = QPushButton("&Pause")
        self.start = QPushButton("&Start the manager")
        self.problem = plain_label(wrap=True)
        self.problem.setStyleSheet("background: #fbe3c0; color: #402800; padding: 8px")
        self.list = AppList()
        self.note = plain_label(HINT, wrap=True)
        self.note.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.unrank = QPushButton("&Clear the order")
        self._refusal = ""
        self._forget_refusal = QTimer(self, singleShot=True, interval=REFUSAL_MS)
        self._lay_out()
        self._set_running(False)
        self.start.hide()
        self.problem.hide()

        link.status.connect(self._show_status)
        link.lost.connect(self._show_lost)
        link.refused.connect(self._show_refusal)
        self._forget_refusal.timeout.connect(lambda: self._show_refusal(""))
        self.list.requested.connect(link.send)
        self.list.selectionModel().currentChanged.connect(self._show_note)
        self.boost.clicked.connect(lambda on: link.send(Switch(boost=on)))
        self.pause.clicked.connect(self._toggle_pause)
        self.start.clicked.connect(link.start_manager)
        self.unrank.clicked.connect(lambda: link.send(Rank([])))

    def _lay_out(self) -> None:
        titles = QVBoxLayout()
        titles.setSpacing(2)
        titles.addWidget(self.headline)
        titles.addWidget(self.load)
        top = QHBoxLayout()
        top.addLayout(titles, 1)
        for control in (self.boost, self.pause, self.start):
            top.addWidget(control)
        bottom = QHBoxLayout()
        bottom.addWidget(self.note, 1)
        bottom.addWidget(self.unrank)
        page = QVBoxLayout(self)
        page.setContentsMargins(16, 14, 16, 14)
        page.setSpacing(10)
        page.addLayout(top)
        page.addWidget(self.problem)
        page.addWidget(self.list, 1)
        page.addLayout(bottom)
        self.list.setFocus()

    def _toggle_pause(self) -> None:
        if status := self.list.apps.status:
            self._link.send(Switch(paused=not status.paused))

    def _set_running(self, running: bool) -> None:
        for control in (self.boost, self.pause, self.unrank):
            control.setEnabled(running)
        self.start.setVisible(not running)

    def _show_status(self, status: Status) -> None:
        self._set_running(True)
        self.list.apps.show(status)
        self.headline.setText(headline_for(status))
        facts = [f"{processor.name} {processor.usage:.0%} busy" for processor in status.processors]
        if status.focus is None:
            facts.append("the focused window cannot be seen")
        self.load.setText("  ·  ".join(facts) or "No device was found. Run pacue doctor.")
        self.boost.setChecked(status.boost)
        self.pause.setText("&Resume" if status.paused else "&Pause")
        self.unrank.setEnabled(bool(status.rank))
        self._show_problems([self._refusal, *status.problems])
        self._show_note()

    def _show_lost(self, reason: str) -> None:
        self._set_running(False)
        self.list.apps.show(None)
        self.headline.setText("Not running")
        self.load.clear()
        self._show_problems([reason])
        self._show_note()

    def _show_refusal(self, reason: str) -> None:
        self._refusal = reason
        if reason:
            self._forget_refusal.start()
        if status := self.list.apps.status:
            self._show_status(status)

    def _show_problems(self, problems: list[str]) -> None:
        self.problem.setText("\n".join(dict.fromkeys(filter(None, problems))))
        self.problem.setVisible(any(problems))

    def _show_note(self) -> None:
        app = self.list.current() or next((app for app in self.list.apps.apps if app.note), None)
        self.note.setText(f"{app.name}: {app.note}" if app and app.note else HINT)

    def showEvent(self, event: QShowEvent) -> None:
        self._link.want_detail(True)

    def hideEvent(self, event: QHideEvent) -> None:
        self._link.want_detail(False)
