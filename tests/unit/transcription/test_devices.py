import os
from types import SimpleNamespace

import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.transcription import devices
from tests.support.fake_models import write_files

V1_PERIOD = {"cpu,cpuacct/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/\n", {"cpu.max": "max 100000\n"}, 16),
        ("0::/\n", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/pod/job\n", {"pod/cpu.max": "400000 100000", "pod/job/cpu.max": "max 100000"}, 4),
        ("3:cpu,cpuacct:/docker/1\n", V1_PERIOD | {"cpu,cpuacct/cpu.cfs_quota_us": "50000\n"}, 1),
        ("3:cpu,cpuacct:/\n", V1_PERIOD | {"cpu,cpuacct/cpu.cfs_quota_us": "-1\n"}, 16),
    ],
)
def test_core_count_follows_affinity_and_quota(tmp_path, monkeypatch, groups, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    tree = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    write_files(tmp_path, {"proc/self/cgroup": groups, **tree})
    assert devices.get_usable_core_count(tmp_path) == cores


def test_usable_memory_follows_cgroup_limit(tmp_path):
    write_files(tmp_path, {"proc/self/cgroup": "0::/job\n", "sys/fs/cgroup/memory.max": "3000\n"})
    assert devices.get_usable_memory_bytes(tmp_path) == 3000


@pytest.mark.parametrize("device", ["gpu", "cuda:x", "cuda:0", "cuda"])
def test_invalid_device_raises_usage_error(harness, monkeypatch, device):
    monkeypatch.setattr(devices, "query_cuda_driver", lambda: (0, 0))
    with pytest.raises(UsageError, match="--migo-device"):
        harness.locate_model(harness.write_model(), harness.create_settings(device=device))


@pytest.mark.parametrize(("cuda", "device"), [("12.8", "cuda:0"), ("13.0", "cpu"), (None, "cpu")])
def test_auto_selects_gpu_only_if_torch_supports_driver(
    harness, tmp_path, monkeypatch, cuda, device
):
    (tmp_path / "version.py").write_text(f"debug = False\ncuda: Optional[str] = {cuda!r}\n")
    torch = SimpleNamespace(origin=tmp_path / "__init__.py")
    monkeypatch.setattr(devices, "find_spec", lambda _: torch)
    monkeypatch.setattr(devices, "query_cuda_driver", lambda: (1, 12))
    source = """
    class Custom(Backend):
        uses_device = True
        transcribe = None
    """
    model = harness.locate_model(
        harness.install_backend(monkeypatch, source) + ":x", harness.create_settings(device="auto")
    )
    assert model.devices == (device,)
    assert (model.warning is None) == (device != "cpu")
