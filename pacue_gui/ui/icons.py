"""PACUE's own icons, and one for every application."""

import functools
import zlib

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap

from pacue_gui import paths


@functools.cache
def state_icon(state: str) -> QIcon:
    return QIcon(str(paths.installed(f"resources/icons/{state}.svg")))


@functools.lru_cache(maxsize=512)
def application_icon(name: str) -> QIcon:
    """The theme's, or else its initial on a colour of its own."""
    if QIcon.hasThemeIcon(name):
        return QIcon.fromTheme(name)
    pixmap = QPixmap(96, 96)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor.fromHsv(zlib.crc32(name.encode()) % 360, 150, 160))
        painter.drawRoundedRect(pixmap.rect(), 22, 22)
        font = painter.font()
        font.setPixelSize(54)
        font.setBold(True)
        painter.setFont(font)
        painter.setPen(Qt.GlobalColor.white)
        painter.drawText(pixmap.rect(), Qt.AlignmentFlag.AlignCenter, name[:1].upper())
    return QIcon(pixmap)
