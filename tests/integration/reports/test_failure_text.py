"""The failure text in the terminal, `summary.md` and the HTML verdict section."""

from tests.support.project import SENTENCE, add_errors


def test_excerpt_starts_at_highest_error_density(project):
    reference_words = [f"w{chr(97 + index // 26)}{chr(97 + index % 26)}" for index in range(600)]
    hypothesis_words = [
        "typo" if index % 50 == 5 else word for index, word in enumerate(reference_words)
    ]
    hypothesis_words[400:410] = ["garbled"] * 10
    project.write_plan(
        normalizer="none",
        thresholds={"wer": "1%"},
        cases=[{"id": "call", "text": " ".join(reference_words)}],
    )
    run = project.run_gate(
        "--migo-model", project.write_saved_output("tiny", {"call": " ".join(hypothesis_words)})
    )
    assert run.code == 1
    first_hypothesis_line = next(
        line for line in run.output.splitlines() if line.startswith("    HYP: ")
    )
    assert first_hypothesis_line.split()[1:5] == [*reference_words[397:400], "garbled"]


def test_notice_lists_conclusive_categories_when_most_are_inconclusive(project):
    names = [f"c{index}" for index in range(7)]
    project.write_plan(cases=[{"id": name, "category": name, "text": SENTENCE} for name in names])
    baseline = project.write_saved_output("old", dict.fromkeys(names, add_errors(1)))
    errors = dict(zip(names, (0, 2, 0, 1, 0, 2, 2), strict=True))
    candidate = project.write_saved_output(
        "new", {name: add_errors(count) for name, count in errors.items()}
    )
    run = project.run_gate("--migo-model", candidate, "--migo-baseline", baseline)
    assert run.code == 0
    assert "not ruled out: new overall and in every category except c3." in run.output


def test_median_gate_value_is_labelled_as_median(project):
    names = [f"clip{index}" for index in range(20)]
    texts = dict.fromkeys(names, SENTENCE) | {"long": " ".join([SENTENCE] * 3)}
    project.write_plan(cases=[{"id": name, "text": text} for name, text in texts.items()])
    baseline = project.write_saved_output("old", texts | {"long": ""})
    candidate = project.write_saved_output("new", texts | dict.fromkeys(names, add_errors(1)))
    assert project.run_gate("--migo-model", candidate, "--migo-baseline", baseline).code == 1
    page = (project.directory / ".migo/report/report.html").read_text(encoding="utf-8")
    assert "median change in WER <b class=fail>+10.00 points</b>" in page
    assert "<small>-4.35, worse</small>" in page
    assert "| worse (median) | -4.35 |" in read_summary(project)


def read_summary(project):
    return (project.directory / ".migo/report/summary.md").read_text(encoding="utf-8")


def test_bidirectional_override_in_category_name_is_removed(project):
    case = {"id": "one", "category": "a\u202eb", "text": SENTENCE}
    project.write_plan(thresholds={"wer": "1%"}, cases=[case])
    assert (
        project.run_gate(
            "--migo-model", project.write_saved_output("tiny", {"one": add_errors(1)})
        ).code
        == 1
    )
    assert "**tiny in a b**: The WER is 10.00%" in read_summary(project)


def test_regressed_speakers_table_excludes_improved_speakers(project):
    names = ("improved", "regressed")
    project.write_plan(cases=[{"id": name, "speaker": name, "text": SENTENCE} for name in names])
    baseline = project.write_saved_output("old", dict.fromkeys(names, add_errors(1)))
    candidate = project.write_saved_output(
        "new", {"improved": SENTENCE, "regressed": add_errors(2)}
    )
    project.run_gate("--migo-model", candidate, "--migo-baseline", baseline)
    assert read_summary(project).rstrip().endswith("---|\n| regressed | 10.00% | 20.00% |")
