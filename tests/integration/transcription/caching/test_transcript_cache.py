import errno
import os
import pickle
import random
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_migo.core.case import Degradation
from pytest_migo.core.errors import CaseError, ModelError
from pytest_migo.transcription.caching.transcript_cache import clean_up_run
from tests.support.fake_models import get_expected_texts, get_outcomes, is_running, wait_until

CHECKPOINT_BACKEND = """
class Custom(Backend):
    uses_device = True

    @classmethod
    def locate(cls, lookup):
        return locate_checkpoint(lookup, patterns=["weights"])

    def __init__(self, setup):
        super().__init__(setup)
        append_log("loads", setup.cores)

    def transcribe(self, clips, language):
        log_call(clips[0])
        time.sleep(0.01)
        return [Transcript(Path(self.setup.located.location, "weights").read_text())]
"""

RUN_SCRIPT = """
import pickle, sys
from pytest_migo.transcription.transcriber import Transcriber
model, settings, jobs = pickle.load(sys.stdin.buffer)
futures = Transcriber(model, settings).submit_jobs(jobs)
print([future.result().transcript.text for future in futures])
"""


def start_run(harness, spec, jobs, settings=None):
    settings = settings or harness.create_settings()
    environment = os.environ | {"TMPDIR": str(harness.directory)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    run = subprocess.Popen([sys.executable, "-c", RUN_SCRIPT], env=environment, **pipes)
    with run.stdin:
        pickle.dump((harness.locate_model(spec, version="1"), settings, jobs), run.stdin)
    return run


def list_entries(harness):
    return sorted(harness.cache.glob("transcripts/*/??/*"))


@pytest.fixture
def checkpoint(harness, monkeypatch):
    (harness.directory / "ckpt").mkdir()
    (harness.directory / "ckpt/weights").write_text("old")
    return harness.install_backend(monkeypatch, CHECKPOINT_BACKEND) + ":./ckpt"


def test_python_model_is_reused_only_with_same_version(harness):
    spec, jobs = harness.write_model(), harness.create_jobs(1)
    for load_count, version in [(1, None), (2, None), (3, "1"), (3, "1"), (4, "2")]:
        settings = harness.create_settings()
        assert harness.run_jobs(spec, jobs, settings, version=version) == get_expected_texts([0])
        assert harness.run_jobs(spec, jobs, settings, version=version) == get_expected_texts([0])
        assert len(harness.read_calls()) == len(harness.read_log("loads")) == load_count
        clean_up_run(settings)
    assert len(list_entries(harness)) == 2
    assert not list(harness.cache.glob("runs/*"))


def test_version_variable_is_part_of_key(harness, monkeypatch):
    spec, jobs = harness.write_model("return os.environ['TEXT']"), harness.create_jobs(1)
    for build, text, expected in [("a1", "old", "old"), ("a1", "new", "old"), ("b2", "new", "new")]:
        monkeypatch.setenv("BUILD", build)
        monkeypatch.setenv("TEXT", text)
        assert harness.run_jobs(spec, jobs, version="${BUILD}") == [expected]


def test_edited_module_or_import_invalidates_cache(harness):
    jobs = harness.create_jobs(1)
    for model_text, helper_text in ["aa", "ba", "bb", "bb"]:
        (harness.directory / "helper.py").write_text(f"TEXT = {helper_text!r}")
        spec = harness.write_model(
            f"return {model_text!r} + helper.TEXT", module_code="import helper"
        )
        assert harness.run_jobs(spec, jobs, version="1") == [model_text + helper_text]
    assert len(harness.read_calls()) == 3


@pytest.mark.parametrize("edited", ["bin/asr", "external/model.bin", "plan/ckpt/weights"])
def test_changed_command_file_invalidates_cache(harness, monkeypatch, edited):
    root = harness.directory
    for name in ("bin/asr", "external/model.bin", "plan/ckpt/weights"):
        (root / name).parent.mkdir(parents=True)
        (root / name).write_text('#!/bin/sh\necho 0 >> calls; cat "$0" "$1" "$2"/*\n')
    (root / "bin/asr").chmod(0o755)
    monkeypatch.setenv("PATH", str(root / "bin"), prepend=os.pathsep)
    harness.directory = root / "plan"
    spec, jobs = "command:asr ../external/model.bin ckpt {audio}", harness.create_jobs(1)
    assert harness.run_jobs(spec, jobs, version="1") == harness.run_jobs(spec, jobs, version="1")
    assert len(harness.read_calls()) == 1
    with (root / edited).open("a") as file:
        file.write("# edited")
    assert "edited" in harness.run_jobs(spec, jobs, version="1")[0]


def test_command_log_argument_does_not_invalidate_cache(harness):
    (harness.directory / "asr.sh").write_text('echo 0 >> "$1"; echo hello')
    spec, jobs = "command:sh asr.sh calls {audio}", harness.create_jobs(1)
    for _run in range(2):
        assert harness.run_jobs(spec, jobs, version="1") == ["hello"]
    assert len(harness.read_calls()) == 1


def test_decoder_version_is_part_of_key(harness, monkeypatch):
    model = harness.locate_model(harness.write_model(), version="1")
    original_key = model.key
    monkeypatch.setattr("pytest_migo.transcription.registry.version", lambda name: "0")
    assert model.key != original_key


def test_plan_directory_is_part_of_python_model_key(harness):
    other_harness = type(harness)(harness.directory / "other")
    other_harness.directory.mkdir()
    other_harness.cache = harness.cache
    jobs = harness.create_jobs(1)
    assert harness.run_jobs(harness.write_model(), jobs, version="1") == get_expected_texts([0])
    assert other_harness.run_jobs(
        other_harness.write_model("return 'other'"), jobs, version="1"
    ) == ["other"]


def test_job_key_covers_audio_content_and_parameters(harness):
    spec, job = harness.write_model(), harness.create_job(1)
    harness.run_jobs(spec, [job], version="1")
    assert harness.run_jobs(
        spec, [harness.create_job(1, name="copy.wav")], version="1"
    ) == get_expected_texts([1])
    assert len(harness.read_calls()) == 1
    original_status = job.audio.stat()
    harness.create_job(2, name=job.audio.name)
    os.utime(job.audio, ns=(original_status.st_atime_ns, original_status.st_mtime_ns))
    changes = [{"language": "de"}, {"offset": 0.1}, {"duration": 0.1}, {"channel": 0}]
    jobs = [job, *(replace(job, **change) for change in changes)]
    jobs.append(replace(job, degradation=Degradation(gain=0.01)))
    assert harness.run_jobs(spec, jobs, version="1") == get_expected_texts([2] * 6)
    assert len(harness.read_calls()) == 7


def test_overwritten_checkpoint_invalidates_cache(harness, checkpoint):
    assert harness.run_jobs(checkpoint, jobs := harness.create_jobs(1)) == ["old"]
    (harness.directory / "ckpt/weights").write_text("new")
    assert harness.run_jobs(checkpoint, jobs) == ["new"]


def test_checkpoint_change_during_run_fails_without_caching(harness, checkpoint):
    transcriber = harness.open_transcriber(checkpoint)
    (harness.directory / "ckpt/train.log").write_text("not part of the model")
    assert get_outcomes(transcriber.submit_jobs([harness.create_job(0)])) == ["old"]
    (harness.directory / "ckpt/weights").write_text("newer")
    (error,) = get_outcomes(transcriber.submit_jobs([harness.create_job(1)]))
    assert isinstance(error, ModelError)
    assert "changed during the run" in str(error)
    assert len(list_entries(harness)) == 1


def test_audio_change_during_run_fails_without_caching(harness):
    jobs = harness.create_jobs(2)
    spec = harness.write_model(
        module_code="(ROOT / '0.wav').write_bytes((ROOT / '1.wav').read_bytes())"
    )
    error, text = harness.run_jobs(spec, jobs, version="1")
    assert "changed during the run" in str(error)
    assert (text, len(list_entries(harness))) == ("clip 1", 1)


def test_refresh_ignores_only_earlier_runs(harness):
    spec, jobs, settings = (
        harness.write_model(),
        harness.create_jobs(1),
        harness.create_settings(refresh=True),
    )
    harness.run_jobs(spec, jobs, version="1")
    for _ in range(2):
        assert (
            harness.open_transcriber(spec, settings, version="1")
            .submit_jobs(jobs)[0]
            .result(60)
            .fresh
        )
    assert harness.read_calls() == [0, 0]


def test_corrupt_entries_are_recomputed(harness):
    spec, jobs = harness.write_model(), harness.create_jobs(5)
    harness.run_jobs(spec, jobs, version="1")
    empty, truncated, edited, swapped, intact = list_entries(harness)
    empty.write_bytes(b"")
    truncated.write_bytes(truncated.read_bytes()[:-9])
    edited.write_bytes(edited.read_bytes().replace(b"clip", b"clap"))
    swapped.write_bytes(intact.read_bytes())
    for _ in range(2):
        assert harness.run_jobs(spec, jobs, version="1") == get_expected_texts(range(5))
        assert len(harness.read_calls()) == 9


def test_full_disk_raises_error_and_keeps_cache_intact(harness, monkeypatch):
    def raise_disk_full(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    spec, jobs = harness.write_model(), harness.create_jobs(3)
    harness.run_jobs(spec, jobs[:1], version="1")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", raise_disk_full)
        cached_text, *errors = harness.run_jobs(spec, jobs, version="1")
    assert cached_text == "clip 0"
    assert all("No space left on device" in str(error) for error in errors)
    assert len(list_entries(harness)) == 1
    assert harness.run_jobs(spec, jobs, version="1") == get_expected_texts(range(3))


def test_processes_of_run_share_transcripts_and_failures(harness):
    spec, jobs = harness.write_model("time.sleep(0.02); assert n % 10"), harness.create_jobs(40)
    settings = harness.create_settings(process_count=2)
    futures_by_process = [
        harness.open_transcriber(spec, settings).submit_jobs(jobs) for _ in range(2)
    ]
    first, second = (
        [str(outcome) for outcome in get_outcomes(futures)] for futures in futures_by_process
    )
    assert first == second
    assert harness.read_calls() == list(range(40))
    assert isinstance(harness.run_jobs(spec, jobs[:1], settings)[0], CaseError)
    assert len(harness.read_calls()) == 40


def test_failure_is_retried_by_next_run(harness):
    spec, jobs = (
        harness.write_model("assert len((ROOT / 'calls').read_text()) > 2"),
        harness.create_jobs(1),
    )
    assert isinstance(harness.run_jobs(spec, jobs, version="1")[0], CaseError)
    assert harness.run_jobs(spec, jobs, version="1") == get_expected_texts([0])


def test_processes_of_run_load_model_once_per_device(harness, checkpoint):
    settings, jobs = harness.create_settings(process_count=3), harness.create_jobs(30)
    futures_by_process = [
        harness.open_transcriber(checkpoint, settings).submit_jobs(jobs) for _ in range(3)
    ]
    assert [get_outcomes(futures) for futures in futures_by_process] == [["old"] * 30] * 3
    assert (len(harness.read_log("loads")), len(harness.read_calls())) == (1, 30)


def test_concurrent_runs_share_cache(harness):
    spec, jobs = harness.write_model("time.sleep(0.02)"), harness.create_jobs(40)
    for run in [start_run(harness, spec, jobs) for _ in range(2)]:
        with run:
            assert run.stdout.read().decode().strip() == str(get_expected_texts(range(40)))
    assert harness.read_calls() == list(range(40))


def test_killed_run_repeats_only_running_tasks(harness):
    kill_count, rng = 20, random.Random(9)
    spec, jobs = harness.write_model("time.sleep(0.02)"), harness.create_jobs(150)
    for _ in range(kill_count):
        call_count = len(harness.read_calls())
        with start_run(harness, spec, jobs) as run:
            if rng.random() < 0.8:
                wait_until(lambda: len(harness.read_calls()) > call_count or run.poll() is not None)  # noqa: B023
            time.sleep(rng.uniform(0, 0.1))
            run.kill()
    assert harness.run_jobs(spec, jobs, version="1") == get_expected_texts(range(150))
    assert len(harness.read_calls()) <= 150 + 2 * kill_count
    wait_until(lambda: not any(map(is_running, harness.read_log("loads"))))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can kill an unresponsive orphan")
def test_killed_run_kills_hanging_worker_and_its_subprocesses(harness):
    spec = harness.write_model("""
        import re, subprocess
        append_log("loads", subprocess.Popen(["sleep", "600"]).pid)
        re.match("(a+)+b", "a" * 99)
    """)
    with start_run(harness, spec, harness.create_jobs(1)) as run:
        wait_until(lambda: len(harness.read_log("loads")) == 2)
        run.kill()
    wait_until(lambda: not any(map(is_running, harness.read_log("loads"))), timeout_seconds=10)
