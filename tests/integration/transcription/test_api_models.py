import base64
import json
import math
import socket
import threading
import time
from dataclasses import replace

import pytest

from pytest_migo.core.errors import CaseError, ModelError, UsageError
from pytest_migo.core.transcript import Segment, Transcript
from tests.support.fake_models import get_expected_texts
from tests.support.fake_speech_server import run_speech_server


def get_clip_index(request):
    return int.from_bytes(request.audio[44:46], "little")


def echo_clip_index(request):
    return {"text": f"clip {get_clip_index(request)}"}


@pytest.mark.parametrize(
    ("variables", "options", "expected_header"),
    [
        ({}, {}, None),
        ({"MIGO_API_KEY": "default\n"}, {}, "Bearer default"),
        (
            {"MIGO_API_KEY": "default", "ASR_KEY": "named"},
            {"api_key_env": "ASR_KEY"},
            "Bearer named",
        ),
    ],
)
def test_only_configured_api_key_is_sent(harness, monkeypatch, variables, options, expected_header):
    (harness.directory / "netrc").write_text("machine 127.0.0.1 login me password other\n")
    monkeypatch.delenv("MIGO_API_KEY", raising=False)
    unrelated_variables = {"OPENAI_API_KEY": "other", "NETRC": str(harness.directory / "netrc")}
    for name, value in (variables | unrelated_variables).items():
        monkeypatch.setenv(name, value)
    job = replace(harness.create_job(3), language="en-GB")
    with run_speech_server(echo_clip_index) as server:
        assert harness.run_jobs(
            f"api:{server.url}/?v=1", [job], options=options
        ) == get_expected_texts([3])
    (request,) = server.requests
    assert request.headers["Authorization"] == expected_header
    assert request.path == "/v1/audio/transcriptions?v=1"
    assert request.fields == {"model": "whisper-1", "language": "en", "response_format": "json"}
    assert request.audio == job.audio.read_bytes()


def test_retry_after_header_is_honored(harness):
    request_times, retry_after_values = [], ["1", "0.2", "soon"]

    def create_response(request):
        request_times.append(time.monotonic())
        return (
            (429, {"Retry-After": retry_after_values.pop(0)}, "")
            if retry_after_values
            else echo_clip_index(request)
        )

    with run_speech_server(create_response) as server:
        assert harness.run_jobs(f"api:{server.url}", harness.create_jobs(1)) == get_expected_texts(
            [0]
        )
    assert request_times[1] - request_times[0] >= 1


@pytest.mark.parametrize(
    "response", [(429, {"Retry-After": "3600"}, "quota"), (400, {}, "no such model"), "<html>"]
)
def test_consecutive_failures_open_circuit_breaker(harness, response):
    with run_speech_server(lambda _: response) as server:
        errors = harness.run_jobs(f"api:{server.url}", harness.create_jobs(40))
    assert len(server.requests) < 40
    assert isinstance(errors[-1], ModelError) and "consecutive" in str(errors[-1])


def test_rejected_cases_do_not_open_breaker_after_a_success(harness):
    with run_speech_server(
        lambda request: (
            (400, {}, "") if 0 < get_clip_index(request) < 13 else echo_clip_index(request)
        )
    ) as server:
        outcomes = harness.run_jobs(
            f"api:{server.url}", harness.create_jobs(14), options={"concurrency": "1"}
        )
    assert outcomes[::13] == get_expected_texts([0, 13])


def test_gpt_transcribe_uses_language_list(harness):
    jobs = [harness.create_job(0), replace(harness.create_job(1), language=None)]
    options = {"model": "gpt-transcribe", "concurrency": "1"}
    with run_speech_server(lambda _: {"text": "Hallo", "languages": [{"code": "de"}]}) as server:
        futures = harness.open_transcriber(f"api:{server.url}", options=options).submit_jobs(jobs)
        assert [future.result(60).transcript.language for future in futures] == [None, "de"]
    form = {"model": "gpt-transcribe", "response_format": "json"}
    assert [request.fields for request in server.requests] == [form | {"languages[]": "en"}, form]


def test_concurrency_is_reached_and_not_exceeded(harness):
    barrier, slots, excess = threading.Barrier(3), threading.Semaphore(3), []

    def create_response(request):
        excess.append(not slots.acquire(blocking=False))
        barrier.wait(30)
        time.sleep(0.05)
        slots.release()
        return echo_clip_index(request)

    with run_speech_server(create_response) as server:
        outcomes = harness.run_jobs(
            f"api:{server.url}", harness.create_jobs(9), options={"concurrency": "3"}
        )
    assert (outcomes, any(excess)) == (get_expected_texts(range(9)), False)


def test_bad_response_fails_only_its_case(harness):
    def create_response(request):
        time.sleep(3 * (get_clip_index(request) == 5))
        bad_responses = [
            (400, {}, "too noisy"),
            (500, {}, "oops"),
            "<html>",
            {"text": None},
            (413, {}, ""),
        ]
        return (
            bad_responses[get_clip_index(request)]
            if get_clip_index(request) < 5
            else echo_clip_index(request)
        )

    options = {"retries": "1", "request_timeout": "1"}
    with run_speech_server(create_response) as server:
        *errors, success = harness.run_jobs(
            f"api:{server.url}", harness.create_jobs(7), options=options
        )
    reasons = ["too noisy", "HTTP 500", "not JSON", "not JSON", "max_upload_mb", "ReadTimeout"]
    for error, reason in zip(errors, reasons, strict=True):
        assert isinstance(error, CaseError)
        assert reason in str(error)
    assert success == "clip 6"


@pytest.mark.parametrize("status", [401, 404, 307])
def test_fatal_status_is_model_error_without_secrets(harness, monkeypatch, status):
    def create_response(request):
        return status, {"Location": "/moved"}, f"{request.path} {request.headers['Authorization']}"

    monkeypatch.setenv("MIGO_API_KEY", "hunter2-key")
    with run_speech_server(create_response) as server:
        spec = f"api:{server.url}/hunter2-path?token=hunter2-query"
        errors = harness.run_jobs(spec, harness.create_jobs(30))
    assert len(server.requests) < 30
    assert all(isinstance(error, ModelError) for error in errors)
    stored = [path.read_text() for path in harness.cache.rglob("*") if path.is_file()]
    assert f"HTTP {status}" in str(errors[0])
    assert "hunter2" not in str(errors[0]) + "".join(stored)


def test_escaped_secret_is_redacted(harness, monkeypatch):
    def create_response(request):
        echoed = [request.path, request.headers["Authorization"], request.fields]
        return 400, {}, json.dumps(echoed).replace("/", "\\/")

    monkeypatch.setenv("MIGO_API_KEY", "hunter2/key")
    monkeypatch.setenv("TOKEN", 'hunter2 "é+')
    with run_speech_server(create_response) as server:
        spec, options = f"api:{server.url}?k=${{TOKEN}}", {"fields": {"token": "${TOKEN}"}}
        (error,) = harness.run_jobs(spec, harness.create_jobs(1), options=options)
    assert "/audio/transcriptions" in str(error) and "hunter2" not in str(error)


def test_unreachable_server_is_model_error(harness):
    with socket.socket() as idle_socket:
        idle_socket.bind(("127.0.0.1", 0))
        spec = f"api:http://127.0.0.1:{idle_socket.getsockname()[1]}/hunter2"
        errors = harness.run_jobs(spec, harness.create_jobs(9), options={"retries": "0"})
    assert all(isinstance(error, ModelError) for error in errors)
    assert "hunter2" not in str(errors[0])


def test_detected_language_and_segments_are_returned(harness):
    def create_response(request):
        if get_clip_index(request) and request.fields["response_format"] == "verbose_json":
            return 400, {}, "this model has only json"
        segment = {"start": 0, "end": 0.2, "text": "Hallo", "avg_logprob": math.log(0.5)}
        return (
            echo_clip_index(request)
            if get_clip_index(request)
            else {"text": "Hallo", "language": "german", "segments": [segment]}
        )

    jobs = [replace(job, language=None) for job in harness.create_jobs(2)]
    with run_speech_server(create_response) as server:
        outcomes = [
            future.result(60).transcript
            for future in harness.open_transcriber(f"api:{server.url}").submit_jobs(jobs)
        ]
    assert outcomes == [
        Transcript("Hallo", (Segment(0, 0.2, "Hallo", 0.5),), "de"),
        Transcript("clip 1"),
    ]


def test_offline_run_uses_cache_and_sends_no_request(harness):
    jobs, offline = harness.create_jobs(2), harness.create_settings(offline=True)
    with run_speech_server(echo_clip_index) as server:
        spec = f"api:{server.url}"
        with pytest.raises(UsageError, match="--migo-offline"):
            harness.locate_model(spec, offline)
        harness.run_jobs(spec, jobs[:1], version="1")
        cached, rejected = harness.run_jobs(spec, jobs, offline, version="1")
    assert (cached, type(rejected), len(server.requests)) == ("clip 0", ModelError, 1)


def test_basic_credentials_are_sent_and_redacted(harness, monkeypatch):
    monkeypatch.delenv("MIGO_API_KEY", raising=False)
    with run_speech_server(lambda request: (400, {}, request.headers["Authorization"])) as server:
        url = server.url.replace("//", "//user:hunter%402@")
        (error,) = harness.run_jobs(f"api:{url}", harness.create_jobs(1))
    credentials = base64.b64encode(b"user:hunter@2").decode()
    assert server.requests[0].headers["Authorization"] == f"Basic {credentials}"
    assert "Basic ***" in str(error)
