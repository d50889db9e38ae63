import shutil
from importlib.util import find_spec

import pytest

from tests.support.findings import read_json_lines
from tests.support.paths import REPOSITORY_ROOT

SUITES = REPOSITORY_ROOT / "example_suites"


def read_failed_metrics(project):
    return {
        gate["metric"] for gate in project.read_results()["gates"] if gate["status"] == "failed"
    }


def read_findings(project):
    return [
        finding
        for case in project.read_results()["runs"][0]["cases"]
        for finding in case["findings"]
    ]


def read_cases(directory, step):
    return [
        {"audio": str(directory / row["audio_filepath"]), "text": row["text"]}
        for row in read_json_lines(directory / "manifest.jsonl")[::step]
    ]


def test_findings_fail_run_whose_wer_passes(project):
    suite = shutil.copytree(SUITES / "kids_safety", project.directory / "suite")
    model = f"--migo-model=transcripts:{suite / 'harmful.jsonl'}"
    assert project.run_pytest("--migo-plan", suite / "plan.yaml", model).code == 1
    assert read_failed_metrics(project) == {"taboo", "hallucinations", "keyword_recall"}
    texts = {finding["text"] for finding in read_findings(project)}
    assert texts == {"crap", "drug", "beer", "Thanks for watching"}


@pytest.mark.models
@pytest.mark.skipif(
    not all(map(find_spec, ("ctranslate2", "torch", "transformers"))),
    reason="needs Whisper's extra",
)
def test_whisper_hallucinates_on_noise_and_degrades_at_low_snr(project, data):
    project.write_plan(
        categories={
            "silent": {
                "cases": read_cases(data / "speech/nonspeech", 10),
                "thresholds": {"hallucinations": 0},
            },
            "speech": {"cases": read_cases(SUITES / "quickstart", 7), "thresholds": {"wer": "90%"}},
        },
        conditions={f"snr-{snr}": {"snr": snr, "categories": ["speech"]} for snr in (20, 0)},
    )
    run = project.run_gate("--migo-model=whisper-tiny")
    assert project.read_gate_statuses("hallucinations") == {"silent": "failed"}
    assert read_findings(project)[0]["text"][:20] in run.output
    categories = project.read_results()["runs"][0]["categories"]
    assert categories["speech@snr-0"]["wer"] > categories["speech@snr-20"]["wer"]
