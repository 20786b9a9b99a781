"""Light and dark colours."""

import functools
import itertools

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication

from pacue_gui import paths

THEMES = {"system": "Like the desktop", "light": "Light", "dark": "Dark"}
_Role = QPalette.ColorRole
_ROLES = {  # light, dark
    (_Role.Window,): ("#f3f4f6", "#1c1e22"),
    (_Role.Base, _Role.ToolTipBase): ("#ffffff", "#282b31"),
    (_Role.Button, _Role.AlternateBase): ("#e8eaee", "#363a42"),
    (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText): ("#1d2127", "#eceef1"),
    (_Role.PlaceholderText,): ("#5c6470", "#a6adb8"),
    (_Role.Highlight, _Role.Link): ("#2563c9", "#3f7fe0"),
    (_Role.HighlightedText,): ("#ffffff", "#ffffff"),
    (_Role.Mid,): ("#c9cdd4", "#4a4f59"),
}
_SIGNALS = {
    "good": ("#0f7a4d", "#5fd39b"),
    "held": ("#9a5b00", "#f0b050"),
    "bad": ("#b3261e", "#ff8a80"),
}
_SERIES = ("#3f7fe0", "#e8853a", "#2fa37a", "#b768c9", "#d9534f", "#2aa5b8", "#b59a2a", "#7d86d8")
_STYLE = """
QFrame#card { background: palette(base); border-radius: 10px }
QLabel[role=headline] { font-size: 15pt; font-weight: 600 }
QLabel[role=title] { font-weight: 600 }
QLabel[role=quiet] { color: palette(placeholder-text) }
QLabel[role=problem] { background: #fbe3c0; color: #402800; padding: 8px; border-radius: 6px }
QPushButton { background: palette(button); border: 2px solid transparent; border-radius: 7px;
              padding: 5px 12px }
QPushButton:hover { background: palette(mid) }
QPushButton:focus, QTabBar::tab:focus { border-color: palette(highlight) }
QPushButton[role=main] { background: palette(highlight); color: palette(highlighted-text) }
QPushButton[role=main]:focus { border-color: palette(text) }
QTabBar::tab { padding: 5px 14px; margin-right: 4px; border: 2px solid transparent;
               border-radius: 7px }
QTabBar::tab:selected { background: palette(base) }
QListView, QScrollArea, QScrollArea > QWidget > QWidget { background: transparent; border: none }
QScrollBar { background: transparent; border: none }
QScrollBar:vertical { width: 12px }
QScrollBar:horizontal { height: 12px }
QScrollBar::handle { background: palette(mid); border-radius: 3px; margin: 3px; min-height: 24px;
                     min-width: 6px }
QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0 }
QScrollBar::add-page, QScrollBar::sub-page { background: none }
QCheckBox::indicator:unchecked { width: 11px; height: 11px; margin-right: 1px; border-radius: 2px;
                                 border: 1px solid palette(placeholder-text) }
QProgressBar { background: palette(button); border-radius: 4px; max-height: 8px }
QProgressBar::chunk { background: palette(highlight); border-radius: 4px }
QComboBox QListView { background: palette(base) }
"""
_next_series = itertools.cycle(_SERIES)


def panel_settings() -> QSettings:
    return QSettings(str(paths.config_file().with_name("panel.ini")), QSettings.Format.IniFormat)


def chosen() -> str:
    return str(panel_settings().value("theme", "system"))


def choose(theme: str) -> None:
    panel_settings().setValue("theme", theme)
    apply()


def apply() -> None:
    theme = chosen()
    desktop_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    dark = theme == "dark" or (theme != "light" and desktop_is_dark)
    palette = QPalette(QColor(_ROLES[_Role.Window,][dark]))
    for roles, colours in _ROLES.items():
        for role in roles:
            palette.setColor(role, QColor(colours[dark]))
    for role in (_Role.WindowText, _Role.Text, _Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, faded(palette.text().color(), 0.45))
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    application.setStyle("Fusion")
    application.setPalette(palette)
    application.setStyleSheet(_STYLE)


def signal_colour(meaning: str, palette: QPalette) -> QColor:
    return QColor(_SIGNALS[meaning][palette.base().color().lightness() < 128])


@functools.lru_cache(maxsize=1024)
def series_colour(name: str) -> QColor:
    """An application's, in every graph and in its row."""
    return QColor(next(_next_series))


def faded(colour: QColor, opacity: float) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), round(255 * opacity))
