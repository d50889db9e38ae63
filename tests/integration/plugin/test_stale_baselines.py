"""A comparison uses the specified baseline, and requires the same data."""

import shutil

from tests.support.project import CANDIDATE_OPTION, SENTENCE

MODEL = "--migo-model=m=transcripts:m.jsonl"
SHARDS = ("s/results-1-of-2.json", "s/results-2-of-2.json")


def write_text_cases(project, ids, **keys):
    project.write_plan(cases=[{"id": id_, "text": SENTENCE, **keys} for id_ in ids])
    project.write_saved_output("m", dict.fromkeys(ids, SENTENCE))


def test_merge_preserves_baseline_and_rejects_different_baselines(project):
    def run_shard(number):
        baseline = "--migo-baseline=.migo/report/results.json"
        return project.run_gate(MODEL, baseline, f"--migo-shard={number}/2", "--migo-report=s").code

    write_text_cases(project, "ab")
    project.run_gate(MODEL)
    before = project.read_results()
    assert run_shard(1) == run_shard(2) == 0
    run = project.run_migo("merge", *SHARDS)
    assert run.code == 4
    assert "compare the model with itself" in run.output
    assert project.read_results() == before
    assert project.run_migo("merge", *SHARDS, "--report=merged").code == 0

    project.run_gate(MODEL)
    run_shard(2)
    assert "saved baseline" in project.run_migo("merge", *SHARDS, "--report=merged").output
    assert not (project.directory / "merged/results.json").exists()


def test_compare_rejects_additional_cases_of_later_candidate(project):
    write_text_cases(project, "a")
    project.run_gate(MODEL, "--migo-save-baseline=small.json")
    write_text_cases(project, "ab")
    project.run_gate(MODEL, "--migo-save-baseline=large.json")
    shutil.copytree(project.directory / ".migo/report", project.directory / "out")
    run = project.run_migo("compare", "large.json", "small.json", "large.json", "--report=out")
    assert run.code == 4
    assert "first candidate lacks: b" in run.output
    assert not (project.directory / "out/results.json").exists()


def test_changed_offset_is_detected_without_audio(project):
    write_text_cases(project, "a", audio="absent.wav", offset=1)
    assert project.run_gate(MODEL, "--migo-save-baseline=prod.json").code == 0
    write_text_cases(project, "a", audio="absent.wav", offset=9)
    run = project.run_gate(MODEL, "--migo-baseline=prod.json")
    assert run.code == 1
    assert "offset, duration or channel differs" in run.output


def test_baseline_with_different_language_is_stale(project):
    cases = [project.create_case("a"), project.create_case("b")]
    project.write_plan(cases=cases)
    assert project.run_gate(CANDIDATE_OPTION, "--migo-save-baseline=prod.json").code == 0
    project.write_plan(cases=[cases[0] | {"language": "de"}, cases[1] | {"language": "en-GB"}])
    run = project.run_gate(CANDIDATE_OPTION, "--migo-baseline=prod.json")
    assert run.code == 1
    assert (
        "- a: the baseline has no score for it: it was transcribed as 'en', and is now 'de'"
        in run.output
    )
    assert "1 case cannot be compared" in run.output
