from pathlib import Path

import pytest

from pytest_migo.plan.loader import load_plan
from tests.support.fake_youtube import API_KEY, BOT_CHECK, CUES, create_api_error

PLAN = Path("plan.yaml")


def read_case_ids(path=PLAN):
    return [case.id for case in load_plan(path).cases]


def add_videos(server, count):
    return [server.add_video() for _ in range(count)]


def test_default_search_parameters_match_the_paper(server, run_migo):
    server.pages["2"] = [add_videos(server, 1)]
    path = Path(run_migo("generate", 1, "-c", 2).stdout.strip())
    assert path.parent == Path("testplans")
    assert load_plan(path).cases[0].category == "Autos & Vehicles"
    assert server.get_requests("/v3/search")[0]["query"] == {
        "part": "snippet",
        "type": "video",
        "videoCaption": "closedCaption",
        "videoCategoryId": "2",
        "q": "Autos & Vehicles",
        "relevanceLanguage": "en",
        "regionCode": "US",
        "videoDuration": "medium",
        "videoLicense": "creativeCommon",
        "maxResults": "50",
        "key": API_KEY,
    }


@pytest.mark.parametrize("use_long_options", [False, True])
def test_short_and_long_options_are_equivalent(server, run_migo, use_long_options):
    options = {
        "-l": ("relevanceLanguage", "no"),
        "-c": ("videoCategoryId", "10"),
        "-t": ("topicId", "/m/04rlf"),
        "-r": ("regionCode", "NO"),
        "-d": ("videoDuration", "short"),
        "-lc": ("videoLicense", "any"),
        "-q": ("queryTerm", 'a "b":\n# c'),
        "-pt": ("pageToken", "page1"),
        "-o": ("outputDirectory", "plan.yaml"),
    }
    server.pages["10"] = [
        [],
        [server.add_video(human={"nb": CUES}, title='"x": ${HOME}\n# search: {}')],
    ]
    arguments = [
        argument
        for short_option, (name, value) in options.items()
        for argument in (f"--{name}" if use_long_options else short_option, value)
    ]
    assert run_migo("generate", 1, *arguments).exit_code == 0
    query = server.get_requests("/v3/search")[0]["query"]
    query |= {"queryTerm": query["q"], "outputDirectory": "plan.yaml"}
    assert dict(options.values()).items() <= query.items()
    [case] = load_plan(PLAN).cases
    assert (case.language, case.metadata["title"]) == ("no", '"x": ${HOME} # search: {}')


def test_pagination_skips_empty_duplicate_and_unusable_results(server, run_migo):
    first_id, second_id, third_id = usable_ids = add_videos(server, 3)
    unusable_ids = [
        server.add_video(human={}, generated={"en": CUES}),
        server.add_video(human={"enm": CUES}),
        server.add_video(language="es"),
        server.add_video(generated={"es": CUES}),
        server.add_video(empty_captions=("xml", "json3")),
        "notInVideos",
    ]
    server.pages[None] = [
        [first_id, first_id],
        [],
        [first_id],
        unusable_ids,
        unusable_ids,
        [second_id],
        [third_id, first_id],
    ]
    assert run_migo("generate", 3, "-o", PLAN).exit_code == 0
    assert sorted(read_case_ids()) == usable_ids


def test_pagination_stops_without_new_ids(server, run_migo):
    server.pages[None] = [add_videos(server, 1)] * 99
    result = run_migo("generate", 2, "-o", PLAN)
    assert result.exit_code == 1 and "default has 1" in result.output
    assert len(read_case_ids()) == 1 and len(server.get_requests("/v3/search")) < 10


def test_sampling_is_random_and_seeded(server, run_migo):
    server.pages[None] = [ranked_ids := add_videos(server, 30)]
    for index, seed in enumerate((1, 1, 2)):
        run_migo("generate", 3, "--seed", seed, "-o", f"{index}.yaml")
    first_ids, same_seed_ids, other_seed_ids = (
        read_case_ids(Path(f"{index}.yaml")) for index in range(3)
    )
    assert first_ids == same_seed_ids != other_seed_ids and first_ids != ranked_ids[:3]


@pytest.mark.parametrize("categories", [["-c", "all"], ["-c", "2,music"], ["-c", 2, "-c", 10]])
def test_categories_have_distinct_videos(server, run_migo, categories):
    server.pages["2"] = server.pages["10"] = [add_videos(server, 4)]
    run_migo("generate", 2, "-o", PLAN, *categories)
    assert len(set(read_case_ids())) == 4
    assert [case.category for case in load_plan(PLAN).cases] == ["Autos & Vehicles"] * 2 + [
        "Music"
    ] * 2


@pytest.mark.parametrize("error", [(403, "quotaExceeded"), (429, "rateLimitExceeded")])
def test_exhausted_quota_saves_extendable_plan(server, run_migo, error):
    server.pages["2"] = [saved_ids := add_videos(server, 1), create_api_error(*error)]
    result = run_migo("generate", 2, "-c", "all", "-o", PLAN)
    assert result.exit_code == 1 and "quota" in result.output and "--extend" in result.output
    assert read_case_ids() == saved_ids
    assert API_KEY not in result.output + PLAN.read_text()

    PLAN.write_text(PLAN.read_text() + "thresholds: {wer: 9%}  # mine\n")
    server.pages = {
        "2": [saved_ids, saved_ids + add_videos(server, 3)],
        "10": [add_videos(server, 3)],
    }
    assert run_migo("generate", 2, "--extend", PLAN).exit_code == 0
    assert len(set(read_case_ids())) == 4 and read_case_ids()[0] == saved_ids[0]
    assert PLAN.read_text().endswith("# mine\n")
    assert server.get_requests("/v3/search")[-2]["query"]["pageToken"] == "page1"
    assert run_migo("generate", 3, "--extend", PLAN).exit_code == 0
    assert len(set(read_case_ids())) == 6


def test_failed_extension_leaves_plan_unchanged(server, run_migo):
    server.pages["10"] = [add_videos(server, 2)]
    run_migo("generate", 1, "-c", 10, "-o", PLAN)
    PLAN.write_text(edited_text := PLAN.read_text().replace("  Music:", "  Songs:"))
    assert run_migo("generate", 2, "--extend", PLAN).exit_code == 4
    assert PLAN.read_text() == edited_text


def test_transient_api_error_is_retried_and_permanent_error_is_reported(server, run_migo):
    server.pages[None] = [add_videos(server, 1)]
    server.error_statuses["/v3/search"] = [503, 403, 429]
    assert "HTTP 403" in run_migo("generate", 1).output
    assert run_migo("generate", 1).exit_code == 0


def test_consecutive_failures_open_circuit_breaker(server, run_migo):
    server.pages[None] = [add_videos(server, 20)]
    server.error_statuses["/youtubei"] = [500] * 999
    result = run_migo("generate", 2, "-o", PLAN)
    assert result.exit_code == 1 and result.output.count("Skipped") == 4


def test_blocked_client_stops_search(server, run_migo):
    server.pages[None] = [[server.add_video(playability=BOT_CHECK) for _ in range(9)]]
    result = run_migo("generate", 2, "-o", PLAN)
    assert result.exit_code == 1 and "blocking" in result.output
    assert not PLAN.exists()


def test_legacy_api_key_variable_is_accepted_and_key_is_redacted(server, run_migo, monkeypatch):
    server.pages[None] = [add_videos(server, 1)]
    monkeypatch.delenv("YOUTUBE_API_KEY")
    monkeypatch.setenv("GoogleAPI", "wrong-key")
    result = run_migo("generate", 1)
    assert result.exit_code == 4 and "wrong-key" not in result.output
    monkeypatch.setenv("GoogleAPI", API_KEY)
    assert run_migo("generate", 1).exit_code == 0
    server.stop()
    result = run_migo("generate", 1)
    assert result.exit_code == 1 and API_KEY not in result.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-c", "18"], "10 Music"),
        (["-c", "musik"], "Did you mean 'music'"),
        (["-c", "2", "-pt", "stale"], "page token"),
        (["-o", "plan.yaml"], "exists"),
        (["--extend", "plan.yaml"], "cannot be extended"),
        (["--extend", "plan.yaml", "-q", "x"], "from the plan"),
    ],
)
def test_invalid_arguments_are_usage_errors(server, run_migo, arguments, message):
    server.pages["2"] = [[]]
    PLAN.write_text("mine")
    result = run_migo("generate", 1, *arguments)
    assert result.exit_code == 4 and message in result.output
    assert PLAN.read_text() == "mine"
