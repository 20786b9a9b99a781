// Tells PACUE's manager which process owns the focused window. KWin 6 renamed clients to windows.
const six = typeof workspace.windowList === "function";

function report() {
  const active = six ? workspace.activeWindow : workspace.activeClient;
  const windows = six ? workspace.windowList() : workspace.clientList();
  const focus = {
    pid: active && active.pid > 0 ? active.pid : null,
    windowed: Array.from(windows, (window) => window.pid),
    x11_window: (active && active.windowId) || null,
    refresh_hz: ((active && active.output && active.output.refreshRate) || 0) / 1000,
  };
  const name = "org.pacue.Focus";
  callDBus(name, "/org/pacue/Focus", name, "Changed", JSON.stringify(focus));
}

for (const event of ["Activated", "Added", "Removed"]) {
  workspace[(six ? "window" : "client") + event].connect(report);
}
report();
