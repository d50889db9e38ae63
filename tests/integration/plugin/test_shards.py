"""Shards evaluate no gate, and their merged results equal those of one run."""

from tests.support.project import CANDIDATE_OPTION, add_errors

BASELINE = "--migo-baseline=python:fake:baseline"


def get_outcome(results):
    counts = [(run["categories"].keys(), run["overall"]["errors"]) for run in results["runs"]]
    cases = [[(case["id"], case["errors"]) for case in run["cases"]] for run in results["runs"]]
    return results["passed"], results["gates"], results["comparisons"], counts, cases


def test_one_process_two_workers_and_four_shards_agree(project):
    cases = [
        project.create_case(f"c{n}", candidate=add_errors(n % 4), category="ab"[n % 2])
        for n in range(14)
    ]
    project.write_plan(thresholds={"wer": "15%"}, cases=cases)
    project.run_gate(CANDIDATE_OPTION, BASELINE)
    expected = get_outcome(project.read_results())
    project.run_gate(CANDIDATE_OPTION, BASELINE, "-n2")
    assert get_outcome(project.read_results()) == expected

    shards = [f"shards/results-{n}-of-4.json" for n in range(1, 5)]
    for n in range(1, 5):
        run = project.run_gate(
            CANDIDATE_OPTION, BASELINE, f"--migo-shard={n}/4", "--migo-report=shards"
        )
        assert run.code == 0
        assert "evaluates no gates" in run.output
        assert project.read_results(shards[n - 1])["passed"] is None
        assert len(project.read_results(shards[n - 1])["runs"][0]["cases"]) in (3, 4)
    assert project.run_migo("merge", *shards, "--report=merged").code == 1
    assert get_outcome(project.read_results("merged/results.json")) == expected
    assert (
        project.read_junit_cases("merged/junit.xml")["gate[candidate/b]"].find("failure")
        is not None
    )

    def get_merge_error(*files):
        run = project.run_migo("merge", *files, "--report=merged")
        assert run.code == 4
        assert not (project.directory / "merged/results.json").exists()
        return run.output

    assert "missing: 4/4" in get_merge_error(*shards[:3])
    assert "repeated" in get_merge_error(*shards, shards[0])
    project.run_gate(
        CANDIDATE_OPTION, BASELINE, "--migo-shard=4/4", "--migo-report=shards", "-k", "shard"
    )
    assert "lack cases" in get_merge_error(*shards)
    project.write_plan(thresholds={"wer": "95%"}, cases=cases)
    project.run_gate(CANDIDATE_OPTION, BASELINE, "--migo-shard=4/4", "--migo-report=shards")
    assert "in its plans" in get_merge_error(*shards)


def test_shards_with_different_audio_are_rejected(project):
    cases = [project.create_case(name, duration=0.5) for name in "ab"]
    project.write_plan(thresholds={"wer": "5%"}, cases=cases)
    project.run_gate(CANDIDATE_OPTION, "--migo-shard=1/2", "--migo-report=shards")
    [old] = project.read_results("shards/results-1-of-2.json")["runs"][0]["cases"]
    project.create_case(old["id"], candidate=add_errors(9))
    project.run_gate(CANDIDATE_OPTION, "--migo-shard=2/2", "--migo-report=shards")
    run = project.run_migo("merge", "shards/results-1-of-2.json", "shards/results-2-of-2.json")
    assert run.code == 4
    assert "differs from shards/results-1-of-2.json in its audio" in run.output


def test_shards_merge_if_results_fixture_is_used(project):
    project.write_plan(
        thresholds={"wer": "5%"}, cases=[project.create_case("a"), project.create_case("b")]
    )
    project.write_file("test_user.py", "def test_fixture(migo_results): assert migo_results.passed")
    for n in (1, 2):
        assert (
            project.run_gate(".", CANDIDATE_OPTION, f"--migo-shard={n}/2", "--migo-report=s").code
            == 0
        )
    assert project.run_migo("merge", "s/results-1-of-2.json", "s/results-2-of-2.json").code == 0
    assert project.read_results()["runs"][0]["overall"]["words"] == 20
