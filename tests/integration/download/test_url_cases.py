from pathlib import Path

import pytest

from pytest_migo.core.errors import CaseError, UnavailableError, UsageError
from pytest_migo.core.transcript import Segment
from tests.support.fake_youtube import create_wav

VTT = "WEBVTT\n\n00:00.000 --> 00:01.500\nGood morning.\n"


@pytest.fixture
def audio_case(server):
    server.files["/talk.wav"] = ("audio/wav", create_wav(seconds=6))
    return {"url": f"{server.url}/talk.wav", "text": "Good morning."}


def create_page_case(server, *languages, video_count=1):
    tracks = "".join(
        f'<track kind="subtitles" srclang="{code}" src="/{code}.vtt">' for code in languages
    )
    server.files |= {f"/{code}.vtt": ("text/vtt", VTT) for code in languages}
    video_elements = "".join(
        f'<video src="/talk.wav?{index}">{tracks}</video>' for index in range(video_count)
    )
    server.files["/page"] = ("text/html", f"<html><title>A talk</title>{video_elements}</html>")
    return {"url": f"{server.url}/page"}


def test_page_provides_audio_and_subtitles(server, audio_case, write_plan, fetch_plan):
    [case] = fetch_plan(write_plan(create_page_case(server, "de", "en-GB")))
    assert case.reference.segments == (Segment(0, 1.5, "Good morning."),)
    assert case.audio.read_bytes() == create_wav(seconds=6)
    assert not server.get_requests("/de.vtt")


def test_generated_subtitles_are_not_used_as_reference(server, audio_case, write_plan, fetch_plan):
    [outcome] = fetch_plan(write_plan(create_page_case(server, "en-x-autogen")))
    assert isinstance(outcome, UnavailableError)


def test_audio_url_without_text_is_case_error(audio_case, write_plan, fetch_plan):
    [outcome] = fetch_plan(write_plan({"url": audio_case["url"]}))
    assert type(outcome) is CaseError and "`text_file`" in str(outcome)


def test_fragmented_stream_is_cached_only_if_complete(server, data, write_plan, fetch_plan):
    content = (data / "speech/longform-moby-dick/audio/moby-dick-opening.mp3").read_bytes()
    parts = "#EXT-X-TARGETDURATION:38\n" + "".join(
        f"#EXTINF:38,\n{index}.mp3\n" for index in range(2)
    )
    server.files["/a.m3u8"] = ("application/x-mpegurl", f"#EXTM3U\n{parts}#EXT-X-ENDLIST\n")
    server.files["/0.mp3"] = ("audio/mpeg", content[:99_000])
    plan = write_plan({"url": f"{server.url}/a.m3u8", "text": "x"})
    [outcome] = fetch_plan(plan)
    assert isinstance(outcome, CaseError) and not isinstance(outcome, UnavailableError)
    server.files["/1.mp3"] = ("audio/mpeg", content[99_000:])
    assert fetch_plan(plan)[0].audio.read_bytes() == content


def test_page_with_multiple_videos_is_rejected(server, audio_case, write_plan, fetch_plan):
    [outcome] = fetch_plan(write_plan(create_page_case(server, "en", video_count=2)))
    assert type(outcome) is CaseError and "several videos" in str(outcome)


@pytest.mark.parametrize(
    ("status", "is_unavailable"), [(404, True), (410, True), (403, False), (503, False)]
)
def test_only_404_and_410_are_unavailable(
    server, audio_case, write_plan, fetch_plan, status, is_unavailable
):
    server.error_statuses["/talk.wav"] = [status] * 9
    [outcome] = fetch_plan(write_plan(audio_case))
    assert (
        isinstance(outcome, CaseError) and isinstance(outcome, UnavailableError) == is_unavailable
    )


@pytest.mark.parametrize("resource", ["/talk.wav", "/en.vtt"])
def test_missing_page_resource_is_case_error(server, audio_case, write_plan, fetch_plan, resource):
    server.error_statuses[resource] = [404] * 9
    [outcome] = fetch_plan(write_plan(create_page_case(server, "en")))
    assert isinstance(outcome, CaseError) and not isinstance(outcome, UnavailableError)


@pytest.mark.parametrize("extension", ["flac", "wav"])
def test_truncation_is_detected_without_content_length(
    server, data, write_plan, fetch_plan, extension
):
    flac = data / "speech/librispeech-test-other/audio/1688-142285-0000.flac"
    content = flac.read_bytes() if extension == "flac" else create_wav(seconds=6)
    server.files[f"/a.{extension}"] = (f"audio/{extension}", content)
    plan = write_plan({"url": f"{server.url}/a.{extension}", "text": "x"})
    server.truncation_count, server.send_length = 99, False
    assert "truncated" in str(fetch_plan(plan)[0])
    server.truncation_count = 0
    assert fetch_plan(plan)[0].audio.read_bytes() == content


def test_secrets_are_sent_but_not_printed_or_stored(
    server, audio_case, write_plan, run_migo, monkeypatch
):
    monkeypatch.setenv("TOKEN", "hunter2")
    Path("cookies.txt").write_text(cookies := "127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\thunter4\n")
    base_url = server.url.replace("//", "//user:hunter3@")
    server.error_statuses["/broken"] = [500] * 9
    paths = ("talk.wav?token=${TOKEN}", "gone/${TOKEN}.wav?sig=hunter5", "broken?sig=hunter5")
    cases = [{"url": f"{base_url}/{path}", "text": "x"} for path in paths]
    result = run_migo("fetch", write_plan(*cases, download={"cookies": "cookies.txt"}))
    assert "1 unavailable, 1 failed" in result.output
    request = server.get_requests("/talk.wav")[0]
    assert request["query"] == {"token": "hunter2"}
    assert request["headers"]["Cookie"] == "sid=hunter4"
    stored_paths = [Path("plan.lock"), *Path(".migo").rglob("*.json")]
    assert "hunter" not in result.output + "".join(
        f"{path}{path.read_text()}" for path in stored_paths
    )
    assert Path("cookies.txt").read_text() == cookies


def test_invalid_cookie_file_is_rejected_without_printing_it(audio_case, write_plan, fetch_plan):
    Path("cookies.txt").write_text('[{"name": "sid", "value": "hunter2"}]')
    with pytest.raises(UsageError, match=r"cookies.txt:1: .*Netscape") as error_info:
        fetch_plan(write_plan(audio_case, download={"cookies": "cookies.txt"}))
    assert "hunter2" not in str(error_info.value)


def test_changed_url_variable_invalidates_cache(server, write_plan, fetch_plan, monkeypatch):
    plan = write_plan({"url": server.url + "/${NAME}.wav", "text": "x"})
    with pytest.raises(UsageError, match="NAME is not set"):
        fetch_plan(plan)
    for level in (1, 2):
        server.files[f"/{level}.wav"] = ("audio/wav", create_wav(level))
        monkeypatch.setenv("NAME", str(level))
        assert fetch_plan(plan)[0].audio.read_bytes() == create_wav(level)
    monkeypatch.delenv("NAME")
    assert fetch_plan(plan, offline=True)[0].audio.read_bytes() == create_wav(2)
