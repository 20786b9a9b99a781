"""Starts the tray and the panel."""

import signal
import socket

from PySide6.QtCore import QSocketNotifier
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from pacue_gui.ui.link import Link
from pacue_gui.ui.panel import Panel
from pacue_gui.ui.tray import Tray


def new_application() -> QApplication:
    application = QApplication(["pacue"])
    application.setApplicationName("PACUE")
    return application


def run_until_quit(application: QApplication) -> int:
    """Ctrl-C and SIGTERM quit too. Python handles signals only while it runs, so they wake it."""
    reader, writer = socket.socketpair()
    with reader, writer:
        writer.setblocking(False)
        signal.set_wakeup_fd(writer.fileno())
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: None)
        notifier = QSocketNotifier(reader.fileno(), QSocketNotifier.Type.Read)
        notifier.activated.connect(lambda: application.exit())
        code = application.exec()
        signal.set_wakeup_fd(-1)
        return code


def run_panel() -> int:
    application = new_application()
    link = Link()
    panel = Panel(link)
    tray = Tray(link, panel)

    def quit_unless_in_tray() -> None:
        if not QSystemTrayIcon.isSystemTrayAvailable():
            application.quit()

    application.setQuitOnLastWindowClosed(False)
    application.lastWindowClosed.connect(quit_unless_in_tray)
    link.open()
    panel.show()
    tray.show()
    try:
        return run_until_quit(application)
    finally:
        link.close()
