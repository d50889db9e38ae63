import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from pytest_migo.cli import main
from tests.support.scored_cases import REFERENCES


def run_audit(*arguments):
    return CliRunner().invoke(main, ["audit", *arguments], catch_exceptions=False)


def write_transcripts(name, texts):
    rows = (json.dumps({"id": str(index), "pred_text": text}) for index, text in enumerate(texts))
    Path(name).write_text("\n".join(rows))


@pytest.fixture(autouse=True)
def write_plan_with_corrupted_reference(pytester):
    references = [*REFERENCES[:-1], "cats, dogs, pranks, \x1b[31mviral, minecraft, unboxing"]
    cases = [{"id": str(index), "text": text} for index, text in enumerate(references)]
    Path("plan.yaml").write_text(json.dumps({"cases": cases}))
    write_transcripts("a.jsonl", REFERENCES)


def test_plan_is_audited_with_the_model_option():
    result = run_audit("plan.yaml", "--model", "a=transcripts:a.jsonl")
    assert result.exit_code == 0 and "\x1b" not in result.output
    assert result.stdout.startswith("plan/default/5: Keyword stuffing")
    assert "1 of 6 references suspect, by a." in result.output


def test_flagged_case_is_included_in_the_error_count(pytester):
    pytester.runpytest("--migo-plan=plan.yaml", "--migo-model=transcripts:a.jsonl")
    [run] = json.loads(Path(".migo/report/results.json").read_text())["runs"]
    [finding] = [
        finding for finding in run["cases"][5]["findings"] if finding["kind"] == "bad_reference"
    ]
    assert run["overall"]["errors"] == run["cases"][5]["errors"] > 0
    [suspect] = json.loads(run_audit(".migo/report/results.json", "--json").stdout)["suspects"]
    assert (suspect["id"], suspect["evidence"]) == ("5", finding["text"])


def test_case_without_transcript_exits_with_code_1():
    write_transcripts("a.jsonl", REFERENCES[:-1])
    result = run_audit("plan.yaml", "--model", "transcripts:a.jsonl")
    assert result.exit_code == 1 and "1 case not audited" in result.output


def test_transcripts_without_references_are_scanned_and_compared():
    write_transcripts("a.json", ["a day at the beach", "only here"])
    Path("b.ctm").write_text(
        "".join(f"0 A {start} 1 {word}\n" for start, word in enumerate(["a", "day", "bitch"]))
    )
    report = json.loads(run_audit("a.json", "b.ctm", "--json").stdout)
    assert [(word["file"], word["id"], word["text"]) for word in report["taboo"]] == [
        ("b.ctm", "0", "bitch")
    ]
    assert report["agreements"][0]["agreement"] == pytest.approx(2 / 6)
    Path("words.txt").write_text("beach\n")
    assert "'beach' in" in run_audit("a.json", "--lexicon", "words.txt").output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["plan.yaml"], "--model whisper-small"),
        (["plan.yaml", "a.jsonl"], "transcripts:FILE"),
        (["a.jsonl", "--model", "whisper-tiny"], "--model requires a plan"),
        (["truncated.json"], "truncated.json is truncated"),
        (["missing.json"], "does not exist"),
    ],
)
def test_invalid_arguments_exit_with_usage_error(arguments, message):
    Path("truncated.json").write_text('{"format": 1, "runs": [')
    result = run_audit(*arguments)
    assert result.exit_code == 4 and message in result.output
