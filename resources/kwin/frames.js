// Tells PACUE's manager when the focused window draws. It loads this only while it needs to know.
const name = "org.pacue.Frames";
const timer = new QTimer();
let times = [];

function report() {
  callDBus(name, "/org/pacue/Frames", name, "Changed", JSON.stringify([Date.now(), ...times]));
  times = [];
}

timer.singleShot = true;
timer.interval = 60;
timer.timeout.connect(report);

// The answer is the process to watch. PACUE's own panel may have the focus meanwhile.
callDBus(name, "/org/pacue/Frames", name, "Changed", JSON.stringify([Date.now()]), (pid) => {
  const active = workspace.activeWindow || workspace.activeClient;
  const all = Array.from(workspace.windowList ? workspace.windowList() : workspace.clientList());
  const window = [active, ...all].find((one) => one && one.pid === pid) || active;
  window.damaged.connect(() => {
    if (times.push(Date.now()) === 1) timer.start();
  });
});
