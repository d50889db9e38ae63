"""`migo merge` compares the files that a `python:` model read in each shard."""

import pytest

MODEL = """
import pathlib

def transcribe(audio):
    path = pathlib.Path(__file__).with_name("".join(reversed("nib.sthgiew")))  # not a literal
    return path.read_text() if path.exists() else "hello"
"""


@pytest.mark.parametrize(
    ("first_content", "workers", "expected_code"),
    [("hello", "-n0", 0), ("hullo", "-n0", 4), ("hullo", "-n1", 4)],
)
def test_merge_rejects_different_versions_of_a_file(project, first_content, workers, expected_code):
    project.write_file("asr.py", MODEL)
    project.write_plan(cases=[project.create_case(name, text="hello") for name in "ab"])
    for index, content in enumerate((first_content, "hello"), 1):
        project.write_file("weights.bin", content)
        options = f"--migo-shard={index}/2", "--migo-report=s", workers
        assert project.run_gate("--migo-model=python:asr:transcribe", *options).code == 0
    run = project.run_migo("merge", "s/results-1-of-2.json", "s/results-2-of-2.json")
    assert run.code == expected_code
    assert ("different versions of weights.bin" in run.output) == bool(expected_code)
