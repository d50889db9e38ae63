import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_migo.core.errors import CaseError, UnavailableError, UsageError
from pytest_migo.download.network import DEFAULT_TIMEOUT_SECONDS
from tests.support.fake_youtube import BOT_CHECK, REMOVED, Track, create_wav, wait_until
from tests.support.paths import REPOSITORY_ROOT

SUBPROCESS_PREAMBLE = f"""
import signal, sys, pytest
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.path.insert(0, {str(REPOSITORY_ROOT)!r})
from tests.support.loopback import block_external_network
block_external_network(pytest.MonkeyPatch())
from pytest_migo.cli import main
"""


def start_fetch(setup=""):
    code = f"{SUBPROCESS_PREAMBLE}{setup}\nmain(['fetch', 'plan.yaml'])"
    return subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE, text=True)


def create_url_cases(server, count):
    server.files |= {f"/{index}.wav": ("audio/wav", create_wav(index)) for index in range(count)}
    return [{"url": f"{server.url}/{index}.wav", "text": "x"} for index in range(count)]


def test_cached_run_sends_no_request(server, write_plan, fetch_plan):
    plan = write_plan(server.add_video())
    first_outcomes = fetch_plan(plan)
    server.requests.clear()
    assert fetch_plan(plan) == first_outcomes
    assert not server.requests


def test_unavailable_video_is_requested_once_per_run(server, write_plan, fetch_plan):
    plan = write_plan(server.add_video(playability=REMOVED))
    fetch_plan(plan, run_id="run")
    server.requests.clear()
    assert isinstance(fetch_plan(plan, run_id="run")[0], UnavailableError)
    assert not server.requests


def test_processes_share_downloads_and_concurrency_limit(server, write_plan):
    write_plan(*create_url_cases(server, 6))
    server.delay, server.min_concurrency = 0.4, 4
    processes = [start_fetch() for _ in range(2)]
    assert [(process.communicate()[1], process.returncode) for process in processes] == [
        ("", 0)
    ] * 2
    # yt-dlp requests each URL twice: to probe it, and to download it.
    assert len(server.requests) == 2 * 6
    assert server.max_active_count == 4


def test_sigint_does_not_wait_for_stalled_download(server, write_plan, fetch_plan):
    plan = write_plan(*create_url_cases(server, 6))
    server.delay = 600
    process = start_fetch()
    wait_until(lambda: server.active_count == 4)
    process.send_signal(signal.SIGINT)
    # The process must exit before the stalled requests time out.
    assert "Traceback" not in process.communicate(timeout=DEFAULT_TIMEOUT_SECONDS - 10)[1]
    server.delay = 0
    assert fetch_plan(plan)[1].audio.read_bytes() == create_wav(1)


def test_cache_is_relocatable_and_needs_no_extra(
    server, write_plan, fetch_plan, monkeypatch, tmp_path
):
    fetch_plan(write_plan(server.add_video()))
    server.stop()
    for name in ("plan.yaml", ".migo"):
        shutil.move(name, (tmp_path / "ci").mkdir(exist_ok=True) or "ci")
    monkeypatch.chdir("ci")
    hide_modules = "sys.modules.update(yt_dlp=None, youtube_transcript_api=None, requests=None)"
    process = start_fetch(hide_modules)
    assert (process.communicate()[1], process.returncode) == ("", 0)
    shutil.rmtree(".migo")
    process = start_fetch(hide_modules)
    assert "'youtube' extra" in process.communicate()[1]
    assert process.returncode == 4


@pytest.mark.parametrize("pattern", ["*.webm", "audio.json", "subtitles-en.json"])
def test_corrupt_cache_fails_offline_and_is_repaired_online(
    server, write_plan, fetch_plan, pattern
):
    plan = write_plan(server.add_video())
    initial_outcomes = fetch_plan(plan)
    [path] = Path(".migo").rglob(pattern)
    path.write_bytes(path.read_bytes()[:20])
    with pytest.raises(UsageError, match="lacks 1 of the plan's 1"):
        fetch_plan(plan, offline=True)
    assert (
        fetch_plan(plan) == initial_outcomes
        and initial_outcomes[0].audio.read_bytes() == create_wav()
    )


def test_modified_audio_of_equal_size_is_detected(server, write_plan, fetch_plan):
    plan = write_plan(server.add_video())
    fetch_plan(plan)[0].audio.write_bytes(create_wav(9))
    assert "corrupt" in str(fetch_plan(plan, offline=True)[0])
    assert fetch_plan(plan)[0].audio.read_bytes() == create_wav()


def test_fetch_locks_successful_downloads_and_exits_1_on_failure(server, write_plan, run_migo):
    available_id, unavailable_id, blocked_id = (
        server.add_video(),
        server.add_video(human={}),
        server.add_video(playability=BOT_CHECK),
    )
    result = run_migo(
        "fetch",
        write_plan(available_id, unavailable_id, blocked_id, {"youtube": "x" * 11, "skip": "bad"}),
    )
    assert result.exit_code == 1
    assert "1 unavailable, 1 failed" in result.output
    assert [name[-11:] for name in json.loads(Path("plan.lock").read_text())["sources"]] == [
        available_id
    ]
    assert run_migo("fetch", write_plan(available_id, unavailable_id)).exit_code == 0


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("human", {"en": [(0, 1, "New words")]}, "subtitles were changed"),
        ("audio", [Track(create_wav(7))], "audio was replaced"),
    ],
)
def test_changed_content_fails_until_lock_file_is_updated(
    server, write_plan, run_migo, fetch_plan, field, value, message
):
    video = server.add_video()
    run_migo("fetch", plan := write_plan(video))
    lock_text = Path("plan.lock").read_text()
    shutil.move(".migo", "old")
    setattr(server.videos[video], field, value)
    for offline in (False, True):
        [outcome] = fetch_plan(plan, offline=offline)
        assert type(outcome) is CaseError and message in str(outcome)
    assert run_migo("fetch", plan).exit_code == 1
    assert Path("plan.lock").read_text() == lock_text
    assert run_migo("fetch", plan, "--update").exit_code == 0
    updated_outcomes = fetch_plan(plan, offline=True)
    # A stale cache is updated to match the new lock file.
    shutil.rmtree(".migo")
    shutil.move("old", ".migo")
    assert fetch_plan(plan) == updated_outcomes


def test_lock_file_stays_valid_after_subtitle_fallback_and_new_formats(
    server, write_plan, run_migo, fetch_plan
):
    video = server.add_video(audio=[Track(create_wav(1), quality="LOW")])
    run_migo("fetch", plan := write_plan(video))
    shutil.rmtree(".migo")
    server.videos[video].empty_captions = ("xml",)
    server.videos[video].audio.append(Track(create_wav(2)))
    assert fetch_plan(plan)[0].audio.read_bytes() == create_wav(1)


def test_corrupt_lock_file_is_usage_error(server, write_plan, run_migo):
    Path("plan.lock").write_text("<<<<<<< HEAD\n")
    result = run_migo("fetch", write_plan(server.add_video()))
    assert result.exit_code == 4 and "plan.lock" in result.output
