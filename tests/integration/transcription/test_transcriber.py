import concurrent.futures
import time
from dataclasses import replace

import numpy as np
import pytest

from pytest_migo.core.case import Degradation
from pytest_migo.core.errors import CaseError, ModelError
from pytest_migo.transcription.transcript import TranscriptionJob
from tests.support.fake_models import get_expected_texts, get_outcomes, is_running, wait_until


def test_equal_jobs_share_future_and_model_loads_once(harness):
    jobs = harness.create_jobs(20)
    transcriber = harness.open_transcriber(harness.write_model())
    first_futures = transcriber.submit_jobs(jobs[:10])
    assert get_outcomes(first_futures) == get_expected_texts(range(10))
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        repeated_futures = list(pool.map(transcriber.submit_jobs, [jobs] * 4))
    assert all(
        futures == repeated_futures[0] and futures[:10] == first_futures
        for futures in repeated_futures
    )
    assert get_outcomes(repeated_futures[0]) == get_expected_texts(range(20))
    assert harness.read_calls() == list(range(20))
    assert len(harness.read_log("loads")) == 1
    result = first_futures[3].result()
    assert (result.audio_seconds, result.fresh, len(result.audio_sha256)) == (0.2, True, 64)


def test_case_error_does_not_affect_other_cases(harness):
    spec = harness.write_model("""
        if n == 1: raise ValueError("no such phoneme")
        if n == 2: return None
        if n == 3: sys.exit(0)
        if n == 4: return b"bytes"
    """)
    (harness.directory / "corrupt.wav").write_text("not audio")
    invalid_jobs = [
        TranscriptionJob(audio=harness.directory / name, language="en")
        for name in ("corrupt.wav", "missing.wav")
    ]
    outcomes = harness.run_jobs(spec, [*invalid_jobs, *harness.create_jobs(6)])
    assert [outcomes[2], outcomes[7]] == get_expected_texts([0, 5])
    reasons = [
        "corrupt.wav",
        "missing.wav",
        "ValueError: no such",
        "NoneType",
        "SystemExit",
        "bytes",
    ]
    for error, reason in zip(outcomes[:2] + outcomes[3:7], reasons, strict=True):
        assert isinstance(error, CaseError)
        assert reason in str(error)


def test_load_error_fails_all_jobs_with_same_error(harness):
    spec = harness.write_model(module_code="raise OSError('no weights')")
    transcriber = harness.open_transcriber(spec)
    errors = get_outcomes(transcriber.submit_jobs(harness.create_jobs(3)))
    errors += get_outcomes(transcriber.submit_jobs([harness.create_job(9)]))
    assert all(isinstance(error, ModelError) for error in errors)
    assert len({str(error) for error in errors}) == 1
    assert "OSError: no weights" in str(errors[0])
    assert len(harness.read_log("loads")) == 1


def test_model_streams_are_redirected(harness, capfd):
    spec = harness.write_model(
        "print('stdout'); os.write(2, b'stderr'); assert not sys.stdin.read()"
    )
    assert harness.run_jobs(spec, harness.create_jobs(1)) == get_expected_texts([0])
    assert capfd.readouterr() == ("", "")
    (log,) = (harness.cache / "logs").iterdir()
    assert log.read_text() == "stdout\nstderr"


def test_function_runs_in_importing_thread(harness):
    spec = harness.write_model(
        "return threading.current_thread().name", module_code="import threading"
    )
    assert harness.run_jobs(spec, harness.create_jobs(2)) == ["MainThread"] * 2


def test_time_range_and_degradation_are_applied(harness):
    job = harness.create_job(1000, seconds=1)
    jobs = [replace(job, offset=0.25, duration=0.5), replace(job, degradation=Degradation(gain=20))]
    assert harness.run_jobs(harness.write_model("return f'{n} {len(audio)}'"), jobs) == [
        "1000 8000",
        "10000 16000",
    ]


def test_samples_are_validated_and_transcribed(harness):
    transcriber = harness.open_transcriber(harness.write_model("return f'{n} {audio.dtype}'"))
    assert transcriber.transcribe_samples(np.full(900, 7 / 32768), "en").text == "7 float32"
    for invalid_samples in (np.zeros((900, 2)), np.zeros(900, np.int16), np.full(900, np.nan)):
        with pytest.raises(CaseError, match=str(invalid_samples.dtype)):
            transcriber.transcribe_samples(invalid_samples, "en")


def test_close_cancels_futures_and_kills_worker(harness):
    transcriber = harness.open_transcriber(harness.write_model("time.sleep(600)"))
    futures = transcriber.submit_jobs(harness.create_jobs(5))
    wait_until(harness.read_calls)
    transcriber.close()
    assert not concurrent.futures.wait(futures, timeout=0).not_done
    assert all(future.cancelled() for future in futures)
    assert not is_running(harness.read_log("loads")[0])
    with pytest.raises(ModelError, match="closed"):
        transcriber.submit_jobs(harness.create_jobs(1))


BATCHING_BACKEND = """
class Custom(Backend):
    batch_size = 4

    def transcribe(self, clips, language):
        time.sleep(0.1)
        numbers = [round(float(clip[0]) * 32768) for clip in clips]
        append_log("batches", " ".join(map(str, [language, *numbers])))
        if self.setup.located.location == "small" and len(clips) > 1:
            raise RuntimeError("CUDA out of memory")
        if 5 in numbers:
            raise ValueError("five")
        return [Transcript(f"clip {n}") for n in numbers]
"""


def test_batches_isolate_failures_and_have_single_language(harness, monkeypatch):
    jobs = [
        replace(job, language=("en", "de")[n % 2]) for n, job in enumerate(harness.create_jobs(12))
    ]
    spec = harness.install_backend(monkeypatch, BATCHING_BACKEND) + ":large"
    outcomes = harness.run_jobs(spec, jobs)
    assert "five" in str(outcomes.pop(5))
    assert outcomes == get_expected_texts(n for n in range(12) if n != 5)
    batches = [line.split() for line in harness.read_log("batches")]
    assert any("5" in batch and len(batch) > 2 for batch in batches)
    assert all(("en", "de")[int(n) % 2] == batch[0] for batch in batches for n in batch[1:])


def test_batch_size_stays_reduced_after_out_of_memory(harness, monkeypatch):
    jobs = [harness.create_job(number) for number in range(10, 22)]
    spec = harness.install_backend(monkeypatch, BATCHING_BACKEND) + ":small"
    assert harness.run_jobs(spec, jobs) == get_expected_texts(range(10, 22))
    assert 1 <= sum(len(line.split()) > 2 for line in harness.read_log("batches")) <= 3


def test_chunk_boundaries_are_default_timestamps(harness, monkeypatch):
    source = """
    class Custom(Backend):
        max_seconds = 2

        def transcribe(self, clips, language):
            return [Transcript(str(len(clips[0]) / 16000))]
    """
    spec = harness.install_backend(monkeypatch, source) + ":x"
    [future] = harness.open_transcriber(spec).submit_jobs([harness.create_job(1, 5)])
    segments = future.result(60).transcript.segments
    assert [s.end - s.start for s in segments] == pytest.approx([float(s.text) for s in segments])
    assert (segments[0].start, segments[-1].end) == pytest.approx((0, 5))


def test_long_audio_is_split_and_short_audio_is_padded(harness, monkeypatch):
    source = """
    class Custom(Backend):
        max_seconds = 2
        concurrency = 2

        def transcribe(self, clips, language):
            (clip,) = clips
            segment = Segment(0, np.float32(len(clip) / 16000), "x", float("nan"))
            return [Transcript(f" {len(clip)} ", (segment,), "de", 0.5)]
    """
    jobs = [
        harness.create_job(1, seconds=9),
        harness.create_job(2, seconds=0.001),
        harness.create_job(3, seconds=0),
    ]
    spec = harness.install_backend(monkeypatch, source) + ":x"
    futures = harness.open_transcriber(spec).submit_jobs(jobs)
    split, padded, empty = (future.result(60).transcript for future in futures)
    lengths = [int(word) for word in split.text.split(" ")]
    assert sum(lengths) == 9 * 16000
    assert max(lengths) <= 2 * 16000
    assert [s.end for s in split.segments] == pytest.approx(np.cumsum(lengths) / 16000)
    assert (split.language, split.confidence, split.segments[0].confidence) == ("de", 0.5, None)
    assert (padded.text, empty.text) == (" 1600 ", "")


def test_inference_times_of_concurrent_calls_sum_to_wall_time(harness, monkeypatch):
    source = """
    import threading

    class Custom(Backend):
        concurrency = 4
        barrier = threading.Barrier(4)

        def transcribe(self, clips, language):
            self.barrier.wait(30)
            time.sleep(0.5)
            return [Transcript("")]
    """
    transcriber = harness.open_transcriber(harness.install_backend(monkeypatch, source) + ":x")
    get_outcomes(transcriber.submit_jobs([harness.create_job(9, seconds=0)]))
    start = time.perf_counter()
    results = [future.result(60) for future in transcriber.submit_jobs(harness.create_jobs(4))]
    assert 0.5 <= sum(r.inference_seconds for r in results) <= time.perf_counter() - start


def test_overwritten_audio_file_is_transcribed_again(harness):
    transcriber = harness.open_transcriber(harness.write_model())
    job = TranscriptionJob(audio=harness.directory / "take.wav", language="en")
    assert isinstance(get_outcomes(transcriber.submit_jobs([job]))[0], CaseError)
    for number in (1, 2):
        harness.create_job(number, name="take.wav")
        assert get_outcomes(transcriber.submit_jobs([job])) == get_expected_texts([number])


@pytest.mark.parametrize("seconds", [1, 5])
def test_speakers_survive_worker_chunk_joining_and_cache(harness, monkeypatch, seconds):
    source = """
    class Custom(Backend):
        max_seconds = 2

        def transcribe(self, clips, language):
            labels = [("a", np.str_("agent")), ("b", 0), ("", "caller"), ("c", None)]
            segments = tuple(Segment(0, 0.1, text, speaker=speaker) for text, speaker in labels)
            return [Transcript("a b c", segments)]
    """
    spec = harness.install_backend(monkeypatch, source) + ":x"
    jobs = [harness.create_job(1, seconds)]
    [fresh], [cached] = (harness.get_transcriptions(spec, jobs, version="1") for _ in range(2))
    chunk_count = fresh.transcript.text.count("a")
    assert (chunk_count > 1) == (seconds > 2)
    speakers = [segment.speaker for segment in fresh.transcript.segments]
    assert speakers == ["agent", "0", "caller", None] * chunk_count
    assert (cached.fresh, cached.transcript) == (False, fresh.transcript)
