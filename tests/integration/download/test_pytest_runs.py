import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_migo.plan.loader import load_plan
from pytest_migo.readers.references import read_reference
from tests.support.fake_youtube import BOT_CHECK, REMOVED, TEXT, Track
from tests.support.paths import REPOSITORY_ROOT

SUITE = REPOSITORY_ROOT / "example_suites/youtube_141/plan.yaml"


def run_pytest(*arguments, isolated=True):
    plugin_arguments = ["-p", "tests.support.loopback"] * isolated
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *plugin_arguments, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(REPOSITORY_ROOT)},
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def read_results():
    return json.loads(Path(".migo/report/results.json").read_text())


@pytest.mark.models
def test_generate_fetch_and_offline_gate_on_real_speech(server, data, run_migo):
    recording = data / "speech/longform-moby-dick/audio/moby-dick-opening.mp3"
    cues = [segment[:3] for segment in read_reference(recording.with_suffix(".srt")).segments]
    video = server.add_video(
        audio=[
            Track(language="de", name="German"),
            Track(recording.read_bytes(), "en", "original"),
        ],
        human={"en-US": cues},
        generated={"en": [(0, 1, "wrong words")]},
    )
    server.pages["10"] = [[server.add_video(human={})], [video]]
    assert run_migo("generate", 1, "-c", "music", "-o", "plan.yaml").exit_code == 0
    assert run_migo("fetch", "plan.yaml").exit_code == 0
    server.stop()

    # An offline run needs the model on disk, so a one-second local plan downloads it first.
    local_case = {"audio": str(recording), "duration": 1, "text": "Call me"}
    Path("local.yaml").write_text(json.dumps({"cases": [local_case]}))
    run = run_pytest("--migo-plan=local.yaml", "--migo-model=whisper-tiny", isolated=False)
    assert run.returncode == 0, run.stdout

    with Path("plan.yaml").open("a") as plan:
        plan.write("thresholds: {wer: 20%}\n")
    run = run_pytest("--migo-plan=plan.yaml", "--migo-offline", "--migo-model=whisper-tiny")
    assert run.returncode == 0, run.stdout
    [case] = read_results()["runs"][0]["cases"]
    assert case["id"] == video and case["words"] > 150 and case["wer"] < 0.2
    assert not case["findings"]


@pytest.mark.parametrize(
    ("playability", "threshold", "status"),
    [(REMOVED, "50%", 0), (REMOVED, "0", 1), (BOT_CHECK, "50%", 4)],
)
def test_unavailable_threshold_determines_exit_code(
    server, write_plan, run_migo, playability, threshold, status
):
    videos = server.add_video(), server.add_video(playability=playability)
    run_migo("fetch", write_plan(*videos, thresholds={"wer": "0%", "unavailable": threshold}))
    Path("out.jsonl").write_text(
        "\n".join(json.dumps({"id": video_id, "pred_text": TEXT}) for video_id in videos)
    )
    run = run_pytest(
        "--migo-plan=plan.yaml", "--migo-offline", "--migo-model=transcripts:out.jsonl"
    )
    assert run.returncode == status, run.stdout


def test_blocked_download_fails_regardless_of_unavailable_threshold(server, write_plan):
    server.error_statuses["/a.wav"] = [429] * 99
    case = {"url": f"{server.url}/a.wav", "text": "x"}
    write_plan(case, thresholds={"unavailable": "100%"})
    model = f"--migo-model=command:{shutil.which('echo')} x {{audio}}"
    run = run_pytest("--migo-plan=plan.yaml", model)
    assert run.returncode == 1 and "rate-limiting" in run.stdout
    assert read_results()["runs"][0]["cases"][0]["status"] == "error"


def test_paper_suite_lists_all_videos_and_models(data):
    plan = load_plan(SUITE)
    with (data / "youtube-141.csv").open() as file:
        assert [list(case.key) for case in plan.cases] == list(csv.reader(file))[1:]
    assert len(plan.models) == 9


def test_paper_suite_collects_offline_and_fails_with_one_message():
    shutil.copy(SUITE, ".")
    run = run_pytest("--migo-plan=plan.yaml", "--migo-offline", "--collect-only")
    assert run.returncode == 0 and run.stdout.count("EM4odIQZVgw") == 9, run.stdout
    run = run_pytest("--migo-plan=plan.yaml", "--migo-offline")
    assert run.returncode == 4 and run.stdout.count("lacks 141") == 1, run.stdout
    assert len(run.stdout.splitlines()) < 8
