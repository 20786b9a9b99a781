"""Why the chosen application is held, and its settings."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QPushButton,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from pacue_gui.desktop import always
from pacue_gui.errors import PacueError
from pacue_gui.naming import size_text
from pacue_gui.protocol import AppStatus, Free, Set, Status
from pacue_gui.ui.icons import title_of
from pacue_gui.ui.tray import could_link
from pacue_gui.ui.widgets import Card, ShrinkingLabel, filled, literal, plain_label, scrolling


class Details(Card):
    requested = Signal(object)
    refused = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.app: AppStatus | None = None
        self._front = ""
        self.title = ShrinkingLabel(role="headline")
        self.facts, self.why = plain_label(wrap=True, role="quiet"), plain_label(wrap=True)
        self.note = plain_label(wrap=True, role="quiet")
        self.note.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.link_now, self.auto = QPushButton(), QPushButton("Let PACUE choose its d&evice")
        self.limit = QSpinBox(minimum=1, maximum=100, singleStep=5, suffix="%")
        self.fps = QSpinBox(maximum=1000, singleStep=10, suffix=" fps")
        self.target = QSpinBox(maximum=1000, singleStep=10, suffix=" fps")
        for box in (self.fps, self.target):
            box.setSpecialValueText("None")
        self.link = QComboBox()
        self.link.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.protect, self.always = (
            QCheckBox("Pro&tect: never hold it"),
            QCheckBox("&Always start with PACUE"),
        )
        self.free = QPushButton("Free its video &memory")
        self.auto_release = QCheckBox("&Do this automatically")
        self.auto_release.setToolTip("Whenever the application in front lacks video memory")
        form = QFormLayout()
        for label, control, tip in (
            ("L&imit", self.limit, "The most of its processor that it may use"),
            ("Tar&get", self.target, "The rate that it needs in front. Other work gets the rest"),
            ("&Frame cap", self.fps, "Applies while it is not in front"),
            ("Lin&k to", self.link, "When either is in front, so is the other"),
        ):
            form.addRow(label, control)
            control.setAccessibleName(label.replace("&", ""))
            control.setToolTip(tip)
        self._content = QWidget()
        column = QVBoxLayout(self._content)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(8)
        filled(
            column,
            self.title,
            self.facts,
            self.why,
            self.link_now,
            self.auto,
            self.free,
            self.auto_release,
            form,
            self.protect,
            self.always,
            self.note,
        )
        column.addStretch()
        self.box.addWidget(scrolling(self._content))
        self.setFixedWidth(42 * self.fontMetrics().averageCharWidth())

        for key, box, unset in self._numbers():
            box.setKeyboardTracking(False)
            box.valueChanged.connect(
                lambda value, key=key, unset=unset: self._set(
                    key, "" if value == unset else str(value)
                )
            )
        self.link.activated.connect(lambda: self._set("link", self.link.currentData()))
        self.link_now.clicked.connect(lambda: self._set("link", self._front))
        self.auto.clicked.connect(lambda: self._set("device", "auto"))
        self.protect.clicked.connect(lambda on: self._set("protect", str(on)))
        self.free.clicked.connect(lambda: self.app and self.requested.emit(Free(self.app.name)))
        self.auto_release.clicked.connect(lambda on: self._set("auto_release", str(on)))
        self.always.clicked.connect(self._switch_always)

    def _numbers(self) -> list[tuple[str, QSpinBox, int]]:
        """Each setting, its control, and the value that stands for none."""
        return [("limit", self.limit, 100), ("target", self.target, 0), ("fps", self.fps, 0)]

    def _set(self, key: str, value: str) -> None:
        if self.app:
            self.requested.emit(Set(self.app.name, {key: value}))

    def _switch_always(self, on: bool) -> None:
        assert self.app
        try:
            if on:
                always.switch_on(self.app.name, self.app.entry)
            else:
                always.switch_off(self.app.name)
        except PacueError as error:
            self.always.setChecked(not on)
            self.refused.emit(str(error))

    def show_app(self, app: AppStatus, status: Status) -> None:
        before = self.app if self.app and self.app.name == app.name else None
        self.app, self._front = app, status.foreground or ""
        self.title.setText(title := title_of(app.name, app.entry))
        facts = [app.name] * (title != app.name) + [f"pid {app.pids[0]}"]
        facts += [size_text(app.memory) + " of video memory"] if app.memory else []
        facts += [f"at most {size_text(app.peak_memory)}"] if app.memory and app.peak_memory else []
        self.facts.setText(" · ".join(facts))
        gain = "Another device would serve it better, from its next start." * app.would_gain
        sentences = f"{app.state[:1].upper()}{app.state[1:]}.", app.why, app.placed, gain
        self.why.setText(" ".join(filter(None, sentences)))
        self.auto.setVisible(app.would_gain)
        self.note.setText(app.note)
        front = self.fontMetrics().elidedText(
            title_of(self._front), Qt.TextElideMode.ElideRight, self.width() // 3
        )
        self.link_now.setText(f"Keep it with {literal(front)}")
        self.link_now.setVisible(could_link(app, status))
        self.protect.setChecked(app.protect)
        self.auto_release.setChecked(app.auto_release)
        for control in (self.free, self.auto_release):
            control.setVisible(app.can_free)
        # A control that is being edited is left alone until its setting really changes.
        for key, box, _ in self._numbers():
            if not before or getattr(before, key) != getattr(app, key):
                box.blockSignals(True)
                box.setValue(round(getattr(app, key)))
                box.blockSignals(False)
        if not self.link.view().isVisible():
            self._offer_links([self._front, *(other.name for other in status.apps), app.link or ""])
        if not before:
            self._show_always(app)

    def _offer_links(self, names: Sequence[str]) -> None:
        assert self.app
        choices = ["", *sorted(set(names) - {"", self.app.name})]
        if choices != self.link.property("choices"):
            self.link.setProperty("choices", choices)
            self.link.clear()
            for name in choices:
                self.link.addItem(title_of(name) if name else "Nothing", name)
        self.link.setCurrentIndex(choices.index(self.app.link) if self.app.link in choices else 0)

    def _show_always(self, app: AppStatus) -> None:
        try:
            self.always.setChecked(app.name in always.names())
        except PacueError as error:
            self.refused.emit(str(error))
