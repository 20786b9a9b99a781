// Tells PACUE's manager which process owns the focused window and, while it asks, when that draws.
const INTERFACE = `<node><interface name="org.pacue.Focus">
  <method name="Get"><arg type="s" direction="out"/></method>
  <method name="Frames"><arg type="i" direction="in"/><arg type="ax" direction="out"/></method>
  <signal name="Changed"><arg type="s"/></signal>
</interface></node>`;
const LISTEN_MICROSECONDS = 1e6;

class Reporter {
  enable() {
    this._listen(null);
    this._service = Gio.DBusExportedObject.wrapJSObject(INTERFACE, this);
    this._service.export(Gio.DBus.session, "/org/pacue/Focus");
    this._handlers = ["notify::focus-window", "window-created"].map((signal) =>
      global.display.connect(signal, () => this._announce(this.Get())),
    );
    this._announce(this.Get());
  }

  disable() {
    this._announce("{}");
    this._listen(null);
    this._handlers.forEach((handler) => global.display.disconnect(handler));
    this._service.unexport();
    this._service = this._handlers = null;
  }

  Get() {
    const pid = global.display.focus_window?.get_pid();
    const windowed = global.display.list_all_windows().map((window) => window.get_pid());
    const rates = global.stage?.peek_stage_views().map((view) => view.get_refresh_rate()) ?? [];
    return JSON.stringify({ pid: pid > 0 ? pid : null, windowed, refresh_hz: Math.max(0, ...rates) });
  }

  // The monotonic times at which that process's latest window drew since the last call. PACUE's
  // own panel may have the focus meanwhile.
  Frames(pid) {
    const latestFirst = global.display.get_tab_list(0, null);
    const window = latestFirst.find((one) => one.get_pid() === pid) ?? global.display.focus_window;
    const actor = window?.get_compositor_private() ?? null;
    if (actor !== this._actor) this._listen(actor);
    this._askedAt = GLib.get_monotonic_time();
    return this._times.splice(0);
  }

  _listen(actor) {
    this._actorHandlers?.forEach((handler) => this._actor.disconnect(handler));
    this._actor = actor;
    this._times = [];
    this._actorHandlers = actor && [
      actor.connect("damaged", () => this._drawn(GLib.get_monotonic_time())),
      actor.connect("destroy", () => this._listen(null)),
    ];
  }

  _drawn(time) {
    if (time - this._askedAt > LISTEN_MICROSECONDS) this._listen(null);
    else this._times.push(time);
  }

  _announce(focus) {
    this._service.emit_signal("Changed", new GLib.Variant("(s)", [focus]));
  }
}
