"""There is no GPU to read, so these replay what its driver would say."""

from types import SimpleNamespace as Fake

import pynvml
import pytest

from pacue_gui.sensors.load import nvidia, read_all
from pacue_gui.sensors.load.base import Reading
from pacue_gui.sensors.load.drm import Drm
from pacue_gui.sensors.load.rocm import Rocm

CARD = "0000:03:00.0"


@pytest.fixture
def machine(tmp_path):
    (tmp_path / "dev/dri").mkdir(parents=True)

    def show(pid, descriptor, driver, **fields):
        process = tmp_path / f"proc/{pid}"
        for folder in ("fd", "fdinfo"):
            (process / folder).mkdir(parents=True, exist_ok=True)
        if not (link := process / f"fd/{descriptor}").is_symlink():
            link.symlink_to("/dev/dri/renderD128")
        fields = {"driver": driver, "pdev": CARD, "client_id": 7} | fields
        lines = [f"drm-{key.replace('_', '-')}:\t{value}\n" for key, value in fields.items()]
        (process / f"fdinfo/{descriptor}").write_text("pos:\t0\n" + "".join(lines))

    return Drm(tmp_path), show


def test_amd_counts_a_client_once_and_ignores_video_engines(machine):
    sensor, show = machine
    for now, gfx, video in ((0, 0, 0), (2, 10**9, 2 * 10**9)):
        for pid, descriptor in ((10, 3), (20, 3), (20, 4)):
            fields = {"engine_gfx": f"{gfx} ns", "engine_dec": f"{video} ns"}
            show(pid, descriptor, "amdgpu", memory_vram="2048 KiB", memory_gtt="1 MiB", **fields)
        readings = sensor.read(now, [])
    assert readings == [Reading(20, CARD, 0.5, 2 << 20, "AMD GPU")]


def test_intel_divides_by_capacity_and_survives_a_counter_stepping_back(machine):
    sensor, show = machine
    loads = []
    for now, seconds in enumerate([0, 2, 1, 3]):
        show(10, 3, "i915", engine_compute=f"{seconds * 10**9} ns", engine_capacity_compute=4)
        loads += [reading.load for reading in sensor.read(now, [])]
    assert loads == [0, 0.5, 0, 0.25]


def test_xe_counts_cycles(machine):
    sensor, show = machine
    for now, busy, total in ((0, 100, 1000), (1, 400, 2000)):
        show(10, 3, "xe", cycles_rcs=busy, total_cycles_rcs=total, total_system="4 MiB")
        readings = sensor.read(now, [])
    assert readings == [Reading(10, CARD, 0.3, 4 << 20, "Intel GPU")]


def test_rocm_divides_a_cards_load_by_occupancy_and_joins_drm(machine, tmp_path):
    drm, show = machine
    kfd, card = "sys/class/kfd/kfd", f"sys/bus/pci/devices/{CARD}"
    for name, text in {
        f"{kfd}/topology/nodes/0/gpu_id": 0,
        f"{kfd}/topology/nodes/1/gpu_id": 4242,
        f"{kfd}/topology/nodes/1/properties": "simd_count 120\nlocation_id 768\ndomain 0",
        f"{card}/gpu_busy_percent": 80,
        f"{card}/power/runtime_status": "active",
        **{f"{kfd}/proc/{pid}/vram_4242": size for pid, size in ((10, 4096), (20, 1), (30, 0))},
        **{f"{kfd}/proc/{pid}/stats_4242/cu_occupancy": n for pid, n in ((10, 45), (20, 15))},
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    show(10, 3, "amdgpu", memory_vram="1 KiB")
    readings = read_all([drm, Rocm(tmp_path)], 0, [])
    assert sorted((r.pid, r.processor, round(r.load, 2), r.memory) for r in readings) == [
        *((10, CARD, 0.6, 4096), (20, CARD, 0.2, 1))
    ]
    (tmp_path / card / "power/runtime_status").write_text("suspended\n")
    assert Rocm(tmp_path).read(1, []) == []


@pytest.fixture
def card(tmp_path, monkeypatch):
    power = tmp_path / f"sys/bus/pci/drivers/nvidia/{CARD}/power"
    power.mkdir(parents=True)
    (tmp_path / "proc").mkdir()
    (power / "runtime_status").write_text("active\n")
    (power / "runtime_suspended_time").write_text("5000\n")
    card = Fake(power=power, open=False, samples=[], sensor=nvidia.Nvidia(tmp_path))

    def utilisation(_, since):
        if not card.samples:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_FOUND)
        return [Fake(pid=pid, smUtil=load, timeStamp=at) for pid, load, at in card.samples]

    def processes(*pairs):
        return lambda _: [Fake(pid=pid, usedGpuMemory=memory) for pid, memory in pairs]

    for name, fake in {
        "Init": lambda: setattr(card, "open", True),
        "Shutdown": lambda: setattr(card, "open", False),
        "DeviceGetCount": lambda: 1,
        "DeviceGetHandleByIndex": lambda _: card,
        "DeviceGetMemoryInfo": lambda _: Fake(total=1000, free=400),
        "DeviceGetMinorNumber": lambda _: 0,
        "DeviceGetName": lambda _: "RTX",
        "DeviceGetPciInfo": lambda _: Fake(domain=0, bus=3, device=0),
        "DeviceGetComputeRunningProcesses": processes((1, 100), (2, None)),
        "DeviceGetGraphicsRunningProcesses": processes((1, 100)),
        "DeviceGetProcessUtilization": utilisation,
    }.items():
        monkeypatch.setattr(pynvml, f"nvml{name}", fake)
    return card


def test_nvml_merges_its_lists_and_distrusts_its_samples(card):
    card.samples = [(1, 250, 10), (1, 50, 11), (9, 30, 11)]
    expected = [Reading(1, CARD, 0.75, 100, "RTX"), Reading(2, CARD, 0, None, "RTX")]
    assert card.sensor.read(0, []) == expected
    assert [reading.load for reading in card.sensor.read(1, [])] == [0, 0]


def test_a_card_that_is_forbidden_hides_no_other(card, monkeypatch):
    def handle(index):
        if index == 0:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NO_PERMISSION)
        return card

    monkeypatch.setattr(pynvml, "nvmlDeviceGetCount", lambda: 2)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByIndex", handle)
    assert [reading.pid for reading in card.sensor.read(0, [])] == [1, 2]


def test_a_sleeping_gpu_is_not_woken(card):
    (card.power / "runtime_status").write_text("suspended\n")
    assert card.sensor.read(0, []) == []
    assert not card.open


def test_an_idle_laptop_gpu_is_let_go(card):
    card.sensor.read(0, [])
    assert card.open
    card.sensor.read(nvidia.IDLE_SECONDS + 1, [])
    card.sensor.read(nvidia.IDLE_SECONDS + 2, [])
    assert not card.open


def test_whoever_keeps_an_idle_gpu_awake_stays_listed(card, tmp_path):
    (tmp_path / "proc/7/fd").mkdir(parents=True)
    (tmp_path / "proc/7/fd/5").symlink_to("/dev/nvidia0")
    for now in (0, nvidia.IDLE_SECONDS + 1, nvidia.IDLE_SECONDS + 2):
        assert Reading(7, CARD, 0, None, "RTX") in card.sensor.read(now, [])
    assert not card.open


def test_no_driver_is_a_normal_state(tmp_path, monkeypatch):
    def missing():
        raise pynvml.NVMLError(pynvml.NVML_ERROR_LIBRARY_NOT_FOUND)

    monkeypatch.setattr(pynvml, "nvmlInit", missing)
    assert nvidia.Nvidia(tmp_path).read(0, []) == Drm(tmp_path).read(0, []) == []


def test_a_driver_that_cannot_tell_processes_apart_does_not_read_as_idle(card, monkeypatch):
    def unsupported(*_):
        raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)

    card.sensor.read(0, [])
    assert not card.sensor.problem
    monkeypatch.setattr(pynvml, "nvmlDeviceGetProcessUtilization", unsupported)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetUtilizationRates", lambda _: Fake(gpu=80))
    assert [reading.load for reading in card.sensor.read(1, [])] == [0.4, 0.4]
    assert "Not Supported" in card.sensor.problem
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByIndex", unsupported)
    assert card.sensor.read(2, []) == []
    assert "card 0" in card.sensor.problem


def test_a_sensor_that_fails_is_reported_and_hides_no_other(card, machine, monkeypatch):
    drm, _ = machine
    with monkeypatch.context() as patch:
        patch.setattr(drm, "read", lambda *_: int("garbage"))
        assert [reading.pid for reading in read_all([drm, card.sensor], 0, [])] == [1, 2]
        assert "The Drm load sensor failed: ValueError" in drm.problem
    read_all([drm], 1, [])
    assert not drm.problem
