import os
import signal
import subprocess

import pytest

from pytest_migo.core.errors import CaseError, ModelError
from pytest_migo.transcription.scheduling.retry_policy import RetryPolicy
from tests.support.fake_models import get_expected_texts, get_outcomes, is_running, wait_until

CONCURRENT_BACKEND = """
import re

class Custom(Backend):
    concurrency = 3

    def transcribe(self, clips, language):
        n = log_call(clips[0])
        time.sleep(0.05)
        if n == 2:
            exec(self.setup.located.location)
        return [Transcript(f"clip {n}")]
"""


def test_timeout_fails_only_hanging_case(harness):
    spec = harness.write_model("if n == 1: time.sleep(600)")
    outcomes = harness.run_jobs(spec, harness.create_jobs(4), timeout=1)
    assert "timeout of 1 s" in str(outcomes.pop(1))
    assert outcomes == get_expected_texts([0, 2, 3])
    assert harness.read_calls() == [0, 1, 2, 3]
    assert not any(map(is_running, harness.read_log("loads")))


def test_timeout_excludes_loading_and_queueing(harness):
    spec = harness.write_model("time.sleep(0.3)", module_code="time.sleep(1.2)")
    assert harness.run_jobs(spec, harness.create_jobs(5), timeout=1) == get_expected_texts(range(5))


def test_default_timeout_scales_with_audio_duration(harness):
    policy = RetryPolicy(base_timeout_seconds=0.1)
    jobs = [harness.create_job(0, seconds=0.01), harness.create_job(1, seconds=1)]
    spec = harness.write_model("time.sleep(0.8)")
    short_outcome, long_outcome = harness.run_jobs(spec, jobs, retry_policy=policy)
    assert ("timeout of 0.3 s" in str(short_outcome), long_outcome) == (True, "clip 1")


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("time.sleep(600)", "timeout"),
        ("re.match('(a+)+b', 'a' * 99)", "timeout"),  # This holds the GIL.
        ("os._exit(3)", "exit code 3"),
        ("os.fork() or time.sleep(600); os._exit(3)", "exit code 3"),
    ],
)
def test_concurrent_cases_are_retried_after_timeout_or_crash(harness, monkeypatch, fault, reason):
    spec = f"{harness.install_backend(monkeypatch, CONCURRENT_BACKEND)}:{fault}"
    outcomes = harness.run_jobs(spec, harness.create_jobs(8), timeout=1.5)
    error = outcomes.pop(2)
    assert isinstance(error, CaseError)
    assert reason in str(error)
    assert outcomes == get_expected_texts([0, 1, 3, 4, 5, 6, 7])


def test_sticky_cuda_error_fails_only_its_case(harness):
    body = """
    clip_numbers.append(n)
    if 1 in clip_numbers:
        raise RuntimeError("CUDA error: device-side assert triggered")
    """
    spec = harness.write_model(body, module_code="clip_numbers = []")
    outcomes = harness.run_jobs(spec, harness.create_jobs(4))
    assert str(harness.cache / "logs") in str(outcomes.pop(1))
    assert outcomes == get_expected_texts([0, 2, 3])


def test_missing_cuda_library_raises_model_error(harness):
    body = "raise RuntimeError('Library libcublas.so.12 is not found or cannot be loaded')"
    errors = harness.run_jobs(harness.write_model(body), harness.create_jobs(3))
    assert all(isinstance(e, ModelError) and "--migo-device cpu" in str(e) for e in errors)


def test_externally_killed_worker_is_restarted(harness):
    futures = harness.open_transcriber(harness.write_model("time.sleep(0.05)")).submit_jobs(
        harness.create_jobs(10)
    )
    wait_until(harness.read_calls)
    os.kill(int(harness.read_log("loads")[0]), signal.SIGKILL)
    assert get_outcomes(futures) == get_expected_texts(range(10))


def test_crash_during_load_reports_log_path(harness):
    spec = harness.write_model(module_code="print('bad driver'); os._exit(7)")
    error, second_error = harness.run_jobs(spec, harness.create_jobs(2))
    assert isinstance(error, ModelError)
    assert second_error is error
    assert "crashed while loading (exit code 7" in str(error)
    assert any(str(log) in str(error) for log in (harness.cache / "logs").iterdir())


def test_load_timeout_raises_model_error(harness):
    policy = RetryPolicy(load_timeout_seconds=0.5)
    (error,) = harness.run_jobs(
        harness.write_model(module_code="time.sleep(600)"),
        harness.create_jobs(1),
        retry_policy=policy,
    )
    assert isinstance(error, ModelError)
    assert "0.5 s" in str(error)


def test_model_is_aborted_after_max_initial_failures(harness):
    policy = RetryPolicy(max_initial_failures=2)
    spec = harness.write_model("os._exit(1)")
    errors = harness.run_jobs(spec, harness.create_jobs(6), retry_policy=policy)
    assert [type(error) for error in errors] == [CaseError] * 2 + [ModelError] * 4


def test_cases_are_retried_after_decoder_is_killed(harness, monkeypatch):
    processes, start_process = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess,
        "Popen",
        lambda *a, **k: processes.append(start_process(*a, **k)) or processes[-1],
    )
    spec = harness.write_model("while not (ROOT / 'go').exists(): time.sleep(0.01)")
    with harness.open_transcriber(spec) as transcriber:
        futures = transcriber.submit_jobs(harness.create_jobs(5))
        wait_until(harness.read_calls)
        next(process for process in processes if "run_decoder" in str(process.args)).kill()
        wait_until(lambda: len(harness.read_log("loads")) == 2)
        (harness.directory / "go").touch()
        assert get_outcomes(futures) == get_expected_texts(range(5))
    wait_until(lambda: not any(is_running(process.pid) for process in processes))
