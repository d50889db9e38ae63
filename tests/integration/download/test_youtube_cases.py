from pathlib import Path

import pytest

from pytest_migo.core.errors import CaseError, UnavailableError, UsageError
from pytest_migo.core.transcript import Segment
from tests.support.fake_youtube import BOT_CHECK, CUES, REMOVED, TEXT, Track, create_wav

GENERATED_CUES = [(0.0, 2.0, "yellow and well come")]


def is_error(outcome):
    return isinstance(outcome, CaseError) and not isinstance(outcome, UnavailableError)


def list_cached_files():
    files = Path(".migo/cache").rglob("*")
    return [path for path in files if path.is_file() and ".locks" not in path.parts]


def test_human_regional_track_is_preferred_to_generated_track(server, write_plan, fetch_plan):
    video = server.add_video(
        human={"enm": GENERATED_CUES, "en-US": CUES}, generated={"en": GENERATED_CUES}
    )
    [case] = fetch_plan(write_plan(f"https://youtu.be/{video}?t=4"))
    assert (case.id, case.remote.address) == (video, video)
    assert " ".join(case.reference_text.split()) == TEXT
    assert [cue[:2] for cue in case.reference.segments] == [(0, 1), (1, 2)]
    assert case.audio.read_bytes() == create_wav()


def test_original_audio_is_preferred_to_higher_quality_default_dub(server, write_plan, fetch_plan):
    dub = Track(create_wav(2), "de", "German", default=True)
    original_track = Track(create_wav(3), "en-US", "English (US) original", quality="LOW")
    descriptive_track = Track(create_wav(4), "en", "English descriptive")
    [case] = fetch_plan(
        write_plan(server.add_video(audio=[dub, original_track, descriptive_track]))
    )
    assert case.audio.read_bytes() == create_wav(3)


def test_damaged_audio_format_is_rejected(server, write_plan, fetch_plan):
    [outcome] = fetch_plan(write_plan(server.add_video(audio=[Track(milliseconds=100)])))
    assert is_error(outcome) and "damaged" in str(outcome)


def test_video_with_only_dubs_is_rejected(server, write_plan, fetch_plan):
    dubs = [Track(create_wav(2), "de", "German"), Track(create_wav(3), "en", "English")]
    [outcome] = fetch_plan(write_plan(server.add_video(audio=dubs)))
    assert is_error(outcome) and "original" in str(outcome)


@pytest.mark.parametrize(
    ("video", "reason"),
    [
        ({"playability": REMOVED}, "unavailable"),
        ({"playability": {"status": "LOGIN_REQUIRED", "reason": "Private video"}}, "Private"),
        ({"playability": {**BOT_CHECK, "reason": "Sign in to confirm your age"}}, "cookies"),
        ({"human": {}}, "no human subtitles"),
        (
            {"human": {"enm": CUES, "de": CUES}, "generated": {"en": GENERATED_CUES}},
            "only in de, enm",
        ),
        ({"generated": {"es": GENERATED_CUES}}, "translation"),
        ({"audio": [Track(create_wav(), "es", "Spanish original")]}, "translation"),
    ],
)
def test_permanent_failure_is_unavailable_online_and_offline(
    server, write_plan, fetch_plan, video, reason
):
    plan = write_plan(server.add_video(**video))
    for offline in (False, True):
        [outcome] = fetch_plan(plan, offline=offline)
        assert isinstance(outcome, UnavailableError) and reason in str(outcome)
    assert not server.get_requests("/videoplayback")


def test_unavailable_video_is_requested_again_in_next_run(server, write_plan, fetch_plan):
    video = server.add_video(playability=REMOVED)
    fetch_plan(write_plan(video))
    server.videos[video].playability = {"status": "OK"}
    assert fetch_plan(write_plan(video))[0].reference_text
    assert fetch_plan(write_plan(video), offline=True)[0].reference_text


def create_unplayable_video(subreason):
    error_screen = {"playerErrorMessageRenderer": {"subreason": {"runs": [{"text": subreason}]}}}
    status = {"status": "UNPLAYABLE", "reason": "Video unavailable", "errorScreen": error_screen}
    return {"playability": status}


@pytest.mark.parametrize(
    ("video", "hint"),
    [
        ({"playability": BOT_CHECK}, "migo fetch"),
        (
            create_unplayable_video("This content isn't available, try again later."),
            "rate-limiting",
        ),
        (create_unplayable_video("Something that nobody has seen before."), "nobody has seen"),
        (
            create_unplayable_video(
                "The uploader has not made this video available in your country"
            ),
            "proxy",
        ),
        (
            create_unplayable_video(
                "It contains content from Acme, who has blocked it in your country "
                "on copyright grounds"
            ),
            "proxy",
        ),
        ({"human": {"en.Director": GENERATED_CUES, "en.Dialog": CUES}}, "'Director', 'Dialog'"),
        ({"empty_captions": ("xml", "json3")}, "data blocks"),
        ({"human": {"en": []}}, "no cues"),
        ({"caption_suffix": "&exp=xpe"}, "PO token"),
        ({"audio": [Track(b"<html>Sorry</html>")]}, "not audio"),
    ],
)
def test_other_failures_are_errors_and_are_not_cached(server, write_plan, fetch_plan, video, hint):
    plan = write_plan(server.add_video(**video))
    [outcome] = fetch_plan(plan)
    assert is_error(outcome) and hint in str(outcome)
    assert not list_cached_files()
    with pytest.raises(UsageError, match="offline"):
        fetch_plan(plan, offline=True)


@pytest.mark.parametrize("path", ["/", "/api/timedtext", "/videoplayback"])
def test_persistent_429_is_reported_as_rate_limit(server, write_plan, fetch_plan, path):
    server.error_statuses[path] = [429] * 99
    [outcome] = fetch_plan(write_plan(server.add_video()))
    assert is_error(outcome) and "rate-limiting" in str(outcome)
    assert not list_cached_files()


def test_transient_429_is_retried(server, write_plan, fetch_plan):
    server.error_statuses["/videoplayback"] = [429]
    assert fetch_plan(write_plan(server.add_video()))[0].audio.read_bytes() == create_wav()


def test_blocking_host_opens_circuit_breaker(server, write_plan, fetch_plan):
    outcomes = fetch_plan(write_plan(*(server.add_video(playability=BOT_CHECK) for _ in range(12))))
    assert all(map(is_error, outcomes))
    assert sum("Not attempted" in str(outcome) for outcome in outcomes) >= 5


def test_unreachable_host_opens_circuit_breaker(server, write_plan, fetch_plan):
    plan = write_plan(*(server.add_video() for _ in range(12)))
    server.stop()
    outcomes = fetch_plan(plan)
    assert all(is_error(outcome) and "Check the network" in str(outcome) for outcome in outcomes)
    assert sum("Not attempted" in str(outcome) for outcome in outcomes) >= 5


def test_empty_caption_response_falls_back_to_yt_dlp(server, write_plan, fetch_plan):
    video = server.add_video(
        human={"en-GB": CUES}, generated={"en": GENERATED_CUES}, empty_captions=("xml",)
    )
    [case] = fetch_plan(write_plan(video))
    assert " ".join(case.reference_text.split()) == TEXT


@pytest.mark.parametrize("send_length", [True, False])
def test_truncated_download_is_not_cached(server, write_plan, fetch_plan, send_length):
    plan = write_plan(server.add_video())
    server.truncation_count, server.send_length = 99, send_length
    assert is_error(fetch_plan(plan)[0])
    assert not list_cached_files()
    server.truncation_count = 1
    assert fetch_plan(plan)[0].audio.read_bytes() == create_wav()


def test_unresponsive_server_times_out(server, write_plan, fetch_plan):
    server.delay = 60
    [outcome] = fetch_plan(write_plan(server.add_video()), timeout_seconds=0.1)
    assert is_error(outcome) and "timed out" in str(outcome)


def test_segments_of_one_video_share_one_download(server, write_plan, fetch_plan):
    video = server.add_video()
    segments = [{"youtube": video, "offset": offset, "duration": 1} for offset in (0, 1)]
    first_case, second_case, explicit_text_case = fetch_plan(
        write_plan(*segments, {"id": "x", "youtube": video, "text": "Mine"})
    )
    assert first_case.reference_text.endswith("friends.")
    assert second_case.reference.segments == (Segment(0, 1, "It's raining today."),)
    assert explicit_text_case.reference_text == "Mine"
    assert (
        len(server.get_requests("/videoplayback"))
        == len(server.get_requests("/api/timedtext"))
        == 1
    )


def test_case_with_text_needs_no_subtitles(server, write_plan, fetch_plan):
    video = server.add_video(human={})
    unavailable_error, explicit_text_case = fetch_plan(
        write_plan(video, {"id": "own", "youtube": video, "text": ""})
    )
    assert isinstance(unavailable_error, UnavailableError)
    assert explicit_text_case.reference_text == "" and explicit_text_case.audio.exists()


def test_auto_language_selects_spoken_language(server, write_plan, fetch_plan):
    tracks = {"en": GENERATED_CUES, "de-DE": [(0, 1, "Guten Tag")]}
    entry_with_language, entry_without_language = (
        server.add_video(human=tracks, generated={"de": GENERATED_CUES}),
        server.add_video(human=tracks),
    )
    case, outcome = fetch_plan(
        write_plan(entry_with_language, entry_without_language, language="auto")
    )
    assert (case.reference_text, case.language) == ("Guten Tag", "de-DE")
    assert is_error(outcome) and "`language`" in str(outcome)


def test_plan_proxy_overrides_environment_for_both_libraries(
    server, write_plan, fetch_plan, monkeypatch
):
    monkeypatch.setenv("PROXY", server.url.replace("//", "//user:hunter2@"))
    monkeypatch.setenv("http_proxy", server.url)
    [case] = fetch_plan(write_plan(server.add_video(), download={"proxy": "${PROXY}"}))
    assert case.reference_text
    assert all(request["headers"]["Proxy-Authorization"] for request in server.requests)


@pytest.mark.parametrize(
    "human",
    [
        {"en": CUES, "en.Commentary": GENERATED_CUES},
        {"en.Commentary": GENERATED_CUES, "en": CUES},
        {"en-US": CUES, "en-US.Commentary": GENERATED_CUES},
        {"en.CC1": CUES, "en.DTVCC1": CUES},
    ],
)
def test_main_track_is_selected_among_tracks_of_one_language(server, write_plan, fetch_plan, human):
    [case] = fetch_plan(write_plan(server.add_video(human=human)))
    assert " ".join(case.reference_text.split()) == TEXT


@pytest.mark.parametrize(
    "reason",
    [
        "This video contains content from Acme, who has blocked it on copyright grounds",
        "This video is not available due to a copyright claim by Acme",
        "This video requires payment to watch.",
        "This video is only available to Music Premium members",
    ],
)
def test_copyright_block_and_paid_video_are_unavailable(server, write_plan, fetch_plan, reason):
    [outcome] = fetch_plan(write_plan(server.add_video(**create_unplayable_video(reason))))
    assert isinstance(outcome, UnavailableError) and reason in str(outcome)


def test_trailer_is_not_substituted_for_paid_video(server, write_plan, fetch_plan):
    error_screen = {"playerLegacyDesktopYpcTrailerRenderer": {"trailerVideoId": server.add_video()}}
    video = server.add_video(playability={"status": "UNPLAYABLE", "errorScreen": error_screen})
    [outcome] = fetch_plan(write_plan(video))
    assert isinstance(outcome, UnavailableError) and "trailer" in str(outcome)


@pytest.mark.parametrize("blocked_clients", [(), ("ANDROID",)])
def test_cookies_prevent_bot_check(server, write_plan, fetch_plan, blocked_clients):
    Path("cookies.txt").write_text(
        "".join(
            f"{domain}\tFALSE\t/\tFALSE\t0\t{name}\tsecret\n"
            for domain, name in (
                ("www.youtube.com", "session"),
                ("127.0.0.1", "session"),  # yt-dlp selects cookies after the test's redirect.
                ("example.org", "unrelated"),
            )
        )
    )
    settings = {"required_cookie": "session=secret", "blocked_clients": blocked_clients}
    videos = server.add_video(**settings), server.add_video(human={}, **settings)
    case, outcome = fetch_plan(write_plan(*videos, download={"cookies": "cookies.txt"}))
    assert " ".join(case.reference_text.split()) == TEXT
    assert isinstance(outcome, UnavailableError) and "no human subtitles" in str(outcome)
    for request in server.get_requests("/youtubei/v1/player"):
        assert "session=secret" in request["headers"]["Cookie"]
        assert "unrelated" not in request["headers"]["Cookie"]
