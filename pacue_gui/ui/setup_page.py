"""The first-run page: enabling PACUE, and what works on this machine."""

from collections.abc import Callable

import msgspec
from PySide6.QtCore import QProcess, Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QProgressBar,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from pacue_gui import paths
from pacue_gui.desktop import login
from pacue_gui.errors import PacueError
from pacue_gui.findings import Finding, Verdict
from pacue_gui.policy.model import AUTO
from pacue_gui.protocol import Status, Switch
from pacue_gui.ui import theme
from pacue_gui.ui.widgets import Card, Toggle, filled, plain_label, scrolling

_MARKS = {
    Verdict.WORKS: ("✓", "good"),
    Verdict.LIMITED: ("!", "held"),
    Verdict.BROKEN: ("✕", "bad"),
}
_ENABLE = "Starts PACUE at login, and manages OpenCL and Vulkan programs however they are started."
_DEVICES = "Puts each compute job on the best free device. Another device can round differently."
_TRIAL = "Proves the hooks on each device, and measures what PACUE gains. Close games first."
_RUN, _STOP = "&Run the check", "S&top"


def _end(process: QProcess, how: Callable[[], None]) -> None:
    process.blockSignals(True)
    how()
    process.waitForFinished()
    process.blockSignals(False)


class SetupPage(QWidget):
    requested = Signal(object)
    refused = Signal(str)
    finished = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.findings: list[Finding] = []
        self.enable, self.auto = Toggle("Enable PACUE"), Toggle("Let PACUE choose devices")
        self.theme = QComboBox()
        self.theme.setAccessibleName("Theme")
        for key, label in theme.THEMES.items():
            self.theme.addItem(label, key)
        self.theme.setCurrentIndex(max(0, self.theme.findData(theme.chosen())))
        self.check, self.done = QPushButton("Check a&gain"), QPushButton("&Done")
        self.done.setProperty("role", "main")
        self._progress = plain_label(role="quiet")
        self._results = QFormLayout()
        self._doctor, self._trial = QProcess(self), QProcess(self)
        self.trial, self._trying = QPushButton(_RUN), QProgressBar(textVisible=False, maximum=0)
        self.trial.setAccessibleName("Check this machine")
        self._lay_out()
        self.setFocusProxy(self.enable)

        self.enable.clicked.connect(self._switch)
        self.auto.clicked.connect(
            lambda on: self.requested.emit(Switch(device="auto" if on else "own"))
        )
        self.theme.activated.connect(self._choose_theme)
        self.check.clicked.connect(self._examine)
        self.done.clicked.connect(self.finished)
        self._doctor.finished.connect(self._take_findings)
        self.trial.clicked.connect(self._try)
        self._trial.finished.connect(self._take_trial)

    def _lay_out(self) -> None:
        choices, checks, content = Card(), Card(), QWidget()
        for control, explanation in (
            (self.enable, _ENABLE),
            (self.auto, _DEVICES),
            (self.theme, ""),
            (self.trial, _TRIAL),
        ):
            words = filled(QVBoxLayout(), plain_label(control.accessibleName(), role="title"))
            words.setSpacing(1)
            if explanation:
                words.addWidget(plain_label(explanation, wrap=True, role="quiet"))
                control.setAccessibleDescription(explanation)
            choices.box.addLayout(filled(QHBoxLayout(), words, control, stretching=words))
        choices.box.addWidget(self._trying)
        self._trying.hide()
        choices.box.setSpacing(12)
        title = plain_label("What works here", role="title")
        heading = filled(
            QHBoxLayout(), title, self._progress, self.check, stretching=self._progress
        )
        filled(checks.box, heading, self._results).addStretch()
        self._results.setHorizontalSpacing(18)
        filled(QVBoxLayout(content), choices, checks, stretching=checks).setContentsMargins(
            0, 0, 0, 0
        )
        page = filled(QVBoxLayout(self), scrolling(content))
        page.addWidget(self.done, 0, Qt.AlignmentFlag.AlignRight)
        page.setContentsMargins(0, 0, 0, 0)

    def show_status(self, status: Status | None) -> None:
        self.auto.setEnabled(status is not None)
        self.auto.setChecked(bool(status and status.device == AUTO))

    def showEvent(self, event: QShowEvent) -> None:
        self._switch(None)

    def stop(self) -> None:
        _end(self._doctor, self._doctor.kill)
        _end(self._trial, self._trial.terminate)  # so that it ends the programs that it started

    def _try(self) -> None:
        if self._trial.state() != QProcess.ProcessState.NotRunning:
            return self._trial.terminate()
        self._trial.start(paths.COMMAND[0], [*paths.COMMAND[1:], "check", "--json"])
        self.trial.setText(_STOP)
        return self._trying.show()

    def _take_trial(self) -> None:
        """The doctor reads what it has stored."""
        self.trial.setText(_RUN)
        self._trying.hide()
        said = bytes(self._trial.readAllStandardError().data()).decode(errors="replace")
        if problem := said.partition("pacue: ")[2].strip():
            self.refused.emit(problem)
        self._examine()

    def _switch(self, on: bool | None) -> None:
        """None only shows how things are."""
        try:
            try:
                if on is not None:
                    (login.enable if on else login.disable)()
            finally:
                self.enable.setChecked(login.is_enabled())
        except PacueError as error:
            self.refused.emit(str(error))
        if on is not None or not self.findings:
            self._examine()

    def _choose_theme(self) -> None:
        theme.choose(self.theme.currentData())
        self._show_findings()

    def _examine(self) -> None:
        _end(self._doctor, self._doctor.kill)
        self._progress.setText("Checking…")
        self._doctor.start(paths.COMMAND[0], [*paths.COMMAND[1:], "doctor", "--json"])

    def _take_findings(self) -> None:
        try:
            said = bytes(self._doctor.readAllStandardOutput().data())
            self.findings = msgspec.json.decode(said, type=dict[str, list[Finding]])["findings"]
        except msgspec.DecodeError:
            self.findings = [Finding(Verdict.BROKEN, "Doctor", "It failed.", "Run `pacue doctor`.")]
        self._progress.clear()
        self._show_findings()

    def _show_findings(self) -> None:
        while self._results.rowCount():
            self._results.removeRow(0)
        for finding in sorted(self.findings, key=lambda one: -list(Verdict).index(one.verdict)):
            mark, meaning = _MARKS[finding.verdict]
            topic = plain_label(f"{mark}  {finding.topic}", role="title")
            topic.setAccessibleName(f"{finding.topic}: {finding.verdict.value}")
            topic.setStyleSheet(f"color: {theme.signal_colour(meaning, self.palette()).name()}")
            text = plain_label(f"{finding.text} {finding.fix}", wrap=True)
            text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            self._results.addRow(topic, text)
