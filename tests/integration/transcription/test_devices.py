import os
from importlib.util import find_spec

import pytest

from pytest_migo.transcription import devices
from tests.support.fake_models import get_outcomes


def test_every_gpu_gets_worker_and_device_type_is_part_of_key(harness, monkeypatch):
    source = """
    class Custom(Backend):
        uses_device = True

        def transcribe(self, clips, language):
            append_log("devices", self.setup.device)
            while len(set((ROOT / "devices").read_text().split())) < 2:
                time.sleep(0.01)
            return [Transcript(self.setup.device)]
    """
    monkeypatch.setattr(devices, "query_cuda_driver", lambda: (2, 13))
    spec = harness.install_backend(monkeypatch, source) + ":x"
    futures = harness.open_transcriber(spec, harness.create_settings(device="cuda")).submit_jobs(
        harness.create_jobs(8)
    )
    assert set(get_outcomes(futures)) == {"cuda:0", "cuda:1"}
    cpu_key, first_gpu_key, second_gpu_key = (
        harness.locate_model(spec, harness.create_settings(device=device)).key
        for device in ("cpu", "cuda:0", "cuda:1")
    )
    assert cpu_key != first_gpu_key == second_gpu_key


@pytest.mark.skipif(not find_spec("openvino"), reason="requires openvino")
def test_worker_count_follows_usable_memory(monkeypatch):
    from pytest_migo.transcription.backends.openvino_runtime import divide_cores

    monkeypatch.setattr(os, "sysconf", {"SC_PAGE_SIZE": 1000, "SC_PHYS_PAGES": 3}.get)
    assert divide_cores(8, worker_bytes=500) == (2, 4)
    assert divide_cores(8, worker_bytes=5000) == (1, 8)
