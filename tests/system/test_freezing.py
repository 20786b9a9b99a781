"""A limit on a job that was started with no hook."""

import contextlib
import os
import pty
import shlex
import signal
import sys
import time
from pathlib import Path

import psutil
import pytest

from pacue_gui.freezer import tracer
from pacue_gui.freezer.grip import Grip, LooseError
from pacue_gui.protocol import Set
from tests.support import PIPES, QUIET, compile_c, run, script, state, until


def is_frozen(job):
    group = Path(f"/proc/{job.pid}/cgroup").read_text().rpartition("0::")[2].strip()
    (mount,) = (m.mountpoint for m in psutil.disk_partitions(all=True) if m.fstype == "cgroup2")
    freeze = Path(f"{mount}{group}/cgroup.freeze")
    by_cgroup = "pacue" in group and freeze.exists() and freeze.read_text() == "1\n"
    return by_cgroup or job.status() == psutil.STATUS_TRACING_STOP


def runs_free(job):
    return not any(is_frozen(job) or time.sleep(0.01) for _ in range(25))


def limited(rig, manager, traced=False):
    """A job that something traces already has to be frozen the other way."""
    process = rig.spawn(script("chain", 1 << 18), **PIPES)
    until(lambda: state(rig, "chain") == "not managed")
    if traced:
        rig.spawn(["strace", "-f", "-e", "trace=none", "-p", str(process.pid)], **QUIET)
        tasks = Path(f"/proc/{process.pid}/task")
        until(lambda: all("TracerPid:\t0" not in s.read_text() for s in tasks.glob("*/status")))
    rig.ask(Set("chain", {"limit": "30"}))
    until(lambda: state(rig, "chain") == "limited to 30%")
    job = psutil.Process(process.pid)
    until(lambda: is_frozen(job))
    return process, job


@pytest.mark.parametrize("victim", ["manager", "stopped manager", "helper", "both"])
@pytest.mark.parametrize("way", ["ptrace", "cgroup"])
def test_a_job_is_never_left_frozen(rig, manager, victim, way):
    process, job = limited(rig, manager, traced=way == "cgroup")
    (helper,) = until(
        lambda: [p for p in psutil.Process(manager.pid).children() if "freezer" in str(p.cmdline())]
    )
    if way == "cgroup":
        until(lambda: "pacue-" in Path(f"/proc/{job.pid}/cgroup").read_text())
    until(lambda: is_frozen(job), wait=lambda _: None)
    if victim in ("helper", "both"):
        helper.kill()
    if victim != "helper":
        manager.send_signal(signal.SIGSTOP if victim == "stopped manager" else signal.SIGKILL)
    before = sum(job.cpu_times()[:2])
    if way == "ptrace":
        until(lambda: runs_free(job), 5)
    elif victim != "stopped manager":
        until(lambda: "pacue-" not in Path(f"/proc/{job.pid}/cgroup").read_text(), 5)
    until(lambda: sum(job.cpu_times()[:2]) > before + 0.3)
    process.stdin.close()
    assert process.wait() == 0  # it checked its own result


def test_a_shells_job_control_is_undisturbed(rig, manager):
    terminal, its_side = pty.openpty()
    os.set_blocking(terminal, False)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), its_side)
    shell = rig.spawn(["setsid", "--ctty", "bash", "--norc", "-i"], **streams)
    screen = bytearray()

    def shown():
        with contextlib.suppress(BlockingIOError):
            screen.extend(os.read(terminal, 1 << 16))
        return screen

    os.write(terminal, f"{shlex.join(script('chain', 1 << 18))}; echo status=$?\n".encode())
    until(lambda: state(rig, "chain"))
    rig.ask(Set("chain", {"limit": "30"}))
    (job,) = psutil.Process(shell.pid).children()
    for _ in range(5):
        until(lambda: is_frozen(job))
        until(lambda: not is_frozen(job), wait=lambda _: time.sleep(0.005))
    assert b"Stopped" not in shown()
    os.write(terminal, b"\x1a")
    until(lambda: b"Stopped" in shown())
    before = job.cpu_times()
    time.sleep(0.5)
    assert job.cpu_times() == before
    os.write(terminal, b"fg; echo resumed=$?\n")
    until(lambda: job.cpu_times() != before)
    os.write(terminal, b"\n")
    until(lambda: b"resumed=0" in shown())
    for end in (terminal, its_side):
        os.close(end)


@pytest.fixture
def frozen_waits(rig):
    """Starts a program that waits in every fragile way, and the helper that limits it."""

    def start(prefix=()):
        program = compile_c("waits", rig.folder / "waits", "-pthread")
        process = rig.spawn([program], **PIPES)
        until(lambda: psutil.Process(process.pid).num_threads() == 9)
        limits = rig.spawn(["sh", "-c", "while echo 0.3; do sleep 0.2; done"], **PIPES)
        helper = *prefix, sys.executable, "-m", "pacue_gui.freezer", str(process.pid)
        rig.spawn(helper, stdin=limits.stdout)
        until(lambda: is_frozen(psutil.Process(process.pid)))
        return process

    return start


@pytest.mark.parametrize("way", ["both", "ptrace"])
def test_no_call_fails_or_misses_its_timeout(frozen_waits, way):
    no_cgroups = "unshare", "-m", "sh", "-c", 'umount -R /sys/fs/cgroup; exec "$@"', "-"
    process = frozen_waits(no_cgroups if way == "ptrace" else ())
    assert process.communicate(timeout=60)[0] == b"0 failed\n"


def test_a_debugger_can_attach_to_a_frozen_job(rig, manager):
    process, job = limited(rig, manager)
    status = Path(f"/proc/{process.pid}/status")
    until(lambda: is_frozen(job) and "TracerPid:\t0" in status.read_text())
    gdb = "gdb", "-nx", "-batch", "-readnever", "-ex", "info registers pc", "-p", process.pid
    until(lambda: "pc  " in run(rig, *gdb, code=None).stdout)


def test_where_no_call_can_be_restarted_an_event_loop_is_left_alone(rig, monkeypatch):
    monkeypatch.setattr(tracer, "may_trace", lambda _: False)
    loop = "import select; e = select.epoll(); e.register(0, 1); e.poll()\nwhile True: pass"
    process = rig.spawn([sys.executable, "-c", loop], **PIPES)
    until(lambda: "poll" in Path(f"/proc/{process.pid}/wchan").read_text())
    grip = Grip(process.pid)
    process.stdin.close()
    with pytest.raises(LooseError):
        until(grip.freeze, wait=lambda _: None)
    assert not is_frozen(psutil.Process(process.pid))
