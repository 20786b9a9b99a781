"""Draws one application."""

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPalette
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from pacue_gui.protocol import AppStatus
from pacue_gui.ui.app_model import AppModel, Index
from pacue_gui.ui.icons import application_icon

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_PAD = 10


def faded(colour: QColor, opacity: float) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), round(255 * opacity))


def device_button(row: QRect) -> QRect:
    width = row.width() * 3 // 10
    return QRect(
        row.right() - width - _PAD, row.center().y() - row.height() // 4, width, row.height() // 2
    )


def _state_colour(app: AppStatus, palette: QPalette) -> QColor:
    dark = palette.base().color().lightness() < 128
    if app.held:
        return QColor("#f0b050" if dark else "#9a5b00")
    if app.managed and app.tier in ("foreground", "protected"):
        return QColor("#5fd39b" if dark else "#0f7a4d")
    return faded(palette.text().color(), 0.7)


def _write(
    painter: QPainter, box: QRect, text: str, colour: QColor, align: Qt.AlignmentFlag
) -> None:
    painter.setPen(colour)
    fitted = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, box.width())
    painter.drawText(box, align, fitted)


def _plate(painter: QPainter, box: QRect, colour: QColor, radius: int) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour)
    painter.drawRoundedRect(box, radius, radius)


class AppRow(QStyledItemDelegate):
    def __init__(self, model: AppModel, parent: QWidget) -> None:
        super().__init__(parent)
        self._model = model

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, 2 * option.fontMetrics.height() + 28)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        app, row, palette = self._model.apps[index.row()], option.rect, option.palette
        ink, accent = palette.text().color(), palette.highlight().color()
        line, middle = option.fontMetrics.height(), row.center().y()
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        selected = option.state & QStyle.StateFlag.State_Selected
        card = faded(accent, 0.2) if selected else faded(ink, 0.04)
        _plate(painter, row.adjusted(3, 3, -3, -1), card, 8)

        rank = QRect(row.left() + _PAD, row.top(), line + 6, row.height())
        _write(painter, rank, str(app.rank or ""), faded(ink, 0.6), Qt.AlignmentFlag.AlignCenter)
        icon = QRect(rank.right() + 4, middle - line, 2 * line + 2, 2 * line + 2)
        application_icon(app.name).paint(painter, icon)

        button = device_button(row)
        _plate(painter, button, faded(ink, 0.08), 6)
        _write(painter, button.adjusted(8, 0, -22, 0), self._model.device_name(app), ink, _LEFT)
        _write(painter, button.adjusted(0, 0, -8, 0), "▾", ink, _RIGHT)

        bar = QRect(button.left() - 5 * line - 2 * _PAD, middle + line // 2 - 2, 5 * line, 6)
        _write(
            painter,
            QRect(bar.left(), middle - line, bar.width(), line),
            f"{app.usage:.0%}",
            ink,
            _RIGHT,
        )
        _plate(painter, bar, faded(ink, 0.12), 3)
        _plate(painter, QRect(bar.topLeft(), QSize(round(bar.width() * app.usage), 6)), accent, 3)

        words = QRect(
            icon.right() + _PAD, middle - line, bar.left() - icon.right() - 2 * _PAD, line
        )
        _write(
            painter, words.translated(0, line + 2), app.state, _state_colour(app, palette), _LEFT
        )
        bold = QFont(option.font)
        bold.setBold(True)
        painter.setFont(bold)
        _write(painter, words, app.name, ink, _LEFT)
        painter.restore()
