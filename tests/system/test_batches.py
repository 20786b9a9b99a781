import csv
import json
import math
import shlex
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from pacue_gui import client, paths
from pacue_gui.batch.jobs import digest
from pacue_gui.demo.rig import PACUE
from pacue_gui.protocol import Cancel, Predict
from tests.support import PIPES, keep_busy, pacue, script, until

OPTIONS = "batch", "--logs", "logs"
ANYWHERE = *OPTIONS, "--device", "auto", "jobs.txt"


def write(rig, *lines):
    (rig.folder / "jobs.txt").write_text("".join(f"{line}\n" for line in lines))


def results(rig):
    with (rig.folder / "logs/results.tsv").open() as file:
        rows = list(csv.DictReader(file, dialect="excel-tab"))
    return [row | {"log": (rig.folder / "logs" / row["log"]).read_text()} for row in rows]


def ran(rig):
    return (rig.folder / "ran").read_text().split() if (rig.folder / "ran").exists() else []


def test_each_job_has_a_log_and_a_status_even_with_no_manager(rig):
    jobs = (
        "\ufeffecho '<a> & [b]'\r\n\r\n  # a comment\r\necho oops >&2; exit 3\r\nkill -9 $$\r\ncat"
    )
    done = pacue(rig, *OPTIONS, "--device", "auto", input=jobs, code=1)
    assert "2 succeeded and 2 failed" in done.stdout
    assert "Job 2 failed with exit status 3" in done.stderr
    assert [(row["exit"], row["log"]) for row in results(rig)] == [
        *(("0", "<a> & [b]\n"), ("3", "oops\n"), ("137", "Killed\n"), ("0", ""))
    ]
    picture = ElementTree.parse(rig.folder / "logs/timeline.svg")
    assert "1: echo '<a> & [b]'" in [title.text for title in picture.findall(".//{*}title")]
    assert "No manager" in pacue(rig, "status", code=1).stderr


def test_mistakes_are_named_and_run_nothing(rig, manager):
    write(rig, "echo a >> ran")
    assert "--device auto" in pacue(rig, "batch", "jobs.txt", code=1).stderr
    assert "Unknown device" in pacue(rig, "batch", "--device", "x", "jobs.txt", code=1).stderr
    assert "No such file" in pacue(rig, "batch", "none.txt", code=1).stderr
    assert "other files" in pacue(rig, "batch", "--logs", ".", "jobs.txt", code=1).stderr
    assert ran(rig) == []


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL, "panel"])
def test_resuming_runs_no_finished_job_again(rig, manager, how):
    job = "echo {0} >> ran; [ $(wc -l < ran) -lt 3 ] || until [ -e go ]; do sleep 0.05; done"
    write(rig, *(job.format(name) for name in "abcde"))
    batch = rig.spawn([*PACUE, *ANYWHERE], cwd=rig.folder, **PIPES)
    until(lambda: len(ran(rig)) == 3)
    (shown,) = until(lambda: [b for b in client.status().batches if b.done == 2 and b.running])
    assert "running already" in pacue(rig, *ANYWHERE, code=1).stderr
    if how == "panel":
        client.ask(Cancel(shown.id))
    else:
        batch.send_signal(how)
    assert batch.wait() == (-9 if how == signal.SIGKILL else 130)
    cut = ran(rig)[-1]
    again = rig.spawn([*PACUE, *ANYWHERE], cwd=rig.folder, **PIPES)
    until(lambda: how == signal.SIGKILL or len(ran(rig)) == 4)
    (rig.folder / "go").touch()
    assert b"5 succeeded" in again.communicate()[0]
    # After a crash the job that was running goes on, and is waited for.
    assert sorted(ran(rig)) == sorted("abcde" + cut * (how != signal.SIGKILL))
    pacue(rig, *ANYWHERE)
    assert len(ran(rig)) >= 10


def test_cuda_and_hip_jobs_are_spread_over_the_gpus(rig, gpus, built):
    cuda = shlex.join(script("cuda_job", "plain", 30))
    write(rig, *[cuda] * 4, *[f"{built}/hip_job plain 30"] * 2)
    pacue(rig, *OPTIONS, "jobs.txt")
    assert {row["log"][:7] for row in results(rig)[:4]} == {"Model A", "Model B"}
    assert all("30 ran" in row["log"] for row in results(rig))


def test_a_job_that_runs_out_of_memory_in_company_is_run_again_alone(rig, manager):
    greedy = "echo g >> ran; [ -e left ] || { touch failed; echo CUDA out of memory; exit 1; }"
    company = "until [ -e failed ]; do sleep 0.05; done; sleep 0.5; touch left"
    write(rig, greedy, company, "echo f >> ran; exit 1")
    assert "again alone" in pacue(rig, *ANYWHERE, "--per-gpu", "3", code=1).stderr
    assert [row["exit"] for row in results(rig)] == ["0", "0", "1"]
    assert sorted(ran(rig)) == ["f", "g", "g"]


def test_jobs_share_a_gpu_once_their_peaks_are_known(rig, gpus):
    wait = "echo $$ >> ran; until [ $(wc -l < ran) -ge 4 ]; do sleep 0.05; done # {}"
    write(rig, *(commands := [wait.format(name) for name in "abcd"]))
    known = {digest(command): {"peak": 1 << 20, "runs": {"x": [1, 1]}} for command in commands}
    paths.jobs_file().write_text(json.dumps({"version": 1, "jobs": known}))
    assert "4 succeeded" in pacue(rig, *OPTIONS, "jobs.txt", timeout=60).stdout


def test_a_job_moves_when_a_better_device_falls_idle_and_yields_to_the_ranked(rig):
    paths.config_file().write_text("separate_software_devices: true\nrank: [game]\n")
    devices = json.loads(pacue(rig, "devices", "--json").stdout)["devices"]
    pocl, rusticl = (
        next(d["id"] for d in devices if d["id"].startswith(n)) for n in ("pocl", "rus")
    )
    model = {"devices": [pocl, rusticl], "typical": [0, -1.5]}
    paths.model_file().write_text(json.dumps(model))
    long = "until [ -e go ]; do sleep 0.05; done | " + shlex.join(script("chain"))
    write(rig, "until [ -e free ]; do sleep 0.05; done", long)
    first = digest("until [ -e free ]; do sleep 0.05; done")
    runs = {
        first: {pocl: [100, 0], rusticl: [900, 0]},
        digest(long): {pocl: [50, 50], rusticl: [90, 90]},
    }
    paths.jobs_file().write_text(json.dumps({"jobs": {k: {"runs": v} for k, v in runs.items()}}))
    rig.start_manager()
    batch = rig.spawn([*PACUE, *ANYWHERE], cwd=rig.folder, stdout=subprocess.DEVNULL)
    (app,) = until(lambda: [app for app in client.status().apps if app.launches])
    assert app.device == rusticl
    (rig.folder / "free").touch()
    until(lambda: rig.app(app.name).device == pocl)
    keep_busy(rig.hooked_worker("game"))
    # It is held there, until the batch finds that it would do better on the other device again.
    until(lambda: (now := rig.app(app.name)).state == "held for game" or now.moves == 2)
    (rig.folder / "go").touch()
    assert batch.wait() == 0
    assert results(rig)[1]["device"].split(",") in ([rusticl, pocl], [rusticl, pocl, rusticl])


def test_calibration_gives_the_manager_a_model(rig, manager):
    assert "On programs left out" in pacue(rig, "calibrate", "--quick").stdout
    model = json.loads(paths.model_file().read_text())
    assert len(model["devices"]) == 2
    speeds = client.ask(Predict([""])).speeds[""]
    ratio = speeds[model["devices"][0]] / speeds[model["devices"][1]]
    assert math.log(ratio) == pytest.approx(model["typical"][0] - model["typical"][1])


def test_a_job_is_not_taken_for_its_namesake_of_an_earlier_run(rig):
    paths.config_file().write_text("separate_software_devices: true\n")
    rig.start_manager()
    write(rig, "sleep 0.5; sleep 0.5 | " + shlex.join(script("steady", "opencl")))
    for device in ("pocl", "rusticl"):
        pacue(rig, *OPTIONS, "--device", device, "jobs.txt")
        assert [stay.partition(":")[0] for stay in results(rig)[0]["device"].split(",")] == [device]


def test_a_command_reaches_the_shell_unchanged_in_any_locale(rig, manager):
    (rig.folder / "jobs.txt").write_bytes(b"echo \xc3\xa9 \xe9 > ran\n")
    pacue(rig, *ANYWHERE, env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"})
    assert (rig.folder / "ran").read_bytes() == b"\xc3\xa9 \xe9\n"


def test_a_second_run_deletes_only_pacues_own_files(rig, manager):
    theirs = "seed-1.json", "train-1.log", "0123456789ab-1.log", "results.tsv", "timeline.svg"
    write(rig, f"cd logs; for file in {' '.join(theirs)}; do echo mine > $file; done")
    pacue(rig, *ANYWHERE)
    write(rig, "true")
    assert "pacue-results.tsv and pacue-timeline.svg" in pacue(rig, *ANYWHERE).stdout
    assert [(rig.folder / "logs" / name).read_text() for name in theirs] == ["mine\n"] * 5
    assert len(list((rig.folder / "logs").glob("*.exit"))) == 1


def test_a_folder_of_the_first_release_starts_afresh(rig, manager):
    write(rig, "echo a >> ran", "echo b >> ran")
    pacue(rig, *ANYWHERE)
    (rig.folder / "logs/pacue.lock").write_text("")
    write(rig, "echo a >> ran")
    pacue(rig, *ANYWHERE)
    assert sorted(ran(rig)) == ["a", "a", "b"]
    assert len(list((rig.folder / "logs").glob("*.log"))) == 1


def test_a_restart_waits_for_a_job_that_outlived_its_batch(rig, manager):
    write(rig, "echo a >> ran; until [ -e go ]; do sleep 0.05; done")
    first = rig.spawn([*PACUE, *ANYWHERE], cwd=rig.folder, **PIPES)
    until(lambda: ran(rig))
    first.kill()
    first.wait()
    again = rig.spawn([*PACUE, *ANYWHERE, "--restart"], cwd=rig.folder, **PIPES)
    assert b"left running: 1" in again.stdout.readline()
    (rig.folder / "go").touch()
    assert (again.wait(), ran(rig)) == (0, ["a"])


def test_jobs_run_where_the_results_say_after_the_manager_has_gone(rig, manager):
    which = "clinfo --list"
    write(rig, f"echo a >> ran; until [ -e go ]; do sleep 0.01; done; {which}", f"{which} # next")
    options = *OPTIONS, "--device", "rusticl", "jobs.txt"
    batch = rig.spawn([*PACUE, *options], cwd=rig.folder, **PIPES)
    until(lambda: ran(rig))
    manager.kill()
    (rig.folder / "go").touch()
    assert batch.wait() == 0
    told = [(row["device"].partition(":")[0], row["log"].count("Device #")) for row in results(rig)]
    # On a machine so busy that the next manager comes late, the results admit it.
    assert set(told) <= {("rusticl", 1), ("unknown", 1), ("unknown", 2)}
    assert ("rusticl", 1) in told


def test_a_batch_past_the_limits_is_refused(rig):
    with (rig.folder / "jobs.txt").open("w") as huge:
        huge.truncate(3 << 30)
    assert "larger than 32 MiB" in pacue(rig, *ANYWHERE, code=1).stderr
    said = pacue(rig, *OPTIONS, input="true\n" * 100_001, code=1).stderr
    assert "line 100001: a batch has at most 100,000" in said
