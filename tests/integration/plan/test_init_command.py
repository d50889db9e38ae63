import json
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from pytest_migo.cli import main
from pytest_migo.plan.loader import load_plan
from tests.support.paths import REPOSITORY_ROOT

QUICKSTART = REPOSITORY_ROOT / "example_suites/quickstart"
TEN_WORDS = "the cat and the dog sat on a warm mat"


def run_init(*arguments):
    return CliRunner().invoke(main, ["init", *arguments], catch_exceptions=False)


def run_printed_command(pytester, result):
    assert result.exit_code == 0, result.output
    program, *arguments = shlex.split(result.stdout.splitlines()[-1])
    assert program == "pytest"
    return pytester.runpytest_subprocess(*arguments)


@pytest.fixture
def write_file(pytester):
    def write_file(name, text=""):
        path = pytester.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    return write_file


@pytest.fixture
def recordings(write_file):
    for name, text in {"calls/a": TEN_WORDS, "no: 1/b": TEN_WORDS, "noise/c": ""}.items():
        write_file(f"my data/{name}.wav")
        write_file(f"my data/{name}.txt", text)
    write_file("out.txt", f"a {TEN_WORDS.replace('cat', 'hat')}\nb {TEN_WORDS}\nc\n")


def test_subdirectories_become_categories(recordings):
    result = run_init("my data")
    assert result.stdout.endswith("pytest --migo-plan plan.yaml --migo-model whisper-tiny\n")
    thresholds = load_plan(Path("plan.yaml")).rules.thresholds
    assert thresholds["calls"] == thresholds["no: 1"] == {"wer": 0.25}
    assert thresholds["noise"] == {"wer": None, "hallucinations": 0}


@pytest.mark.parametrize("plan", ["plan.yaml", "gates/speech.yaml"])
def test_proposed_thresholds_pass_measured_model_and_fail_worse_model(
    pytester, recordings, write_file, plan
):
    result = run_init("my data", "--model", "transcripts:out.txt", "--output", plan)
    assert run_printed_command(pytester, result).ret == 0
    rules = load_plan(Path(plan)).rules
    assert (rules.thresholds["calls"]["wer"], rules.overall["wer"]) == (0.2, 0.1)
    write_file("out.txt", f"a the mat\nb {TEN_WORDS}\nc\n")
    assert run_printed_command(pytester, result).ret == 1


def test_existing_plan_is_overwritten_only_with_force(recordings, write_file):
    write_file("plan.yaml", "existing")
    result = run_init("my data")
    assert (result.exit_code, Path("plan.yaml").read_text()) == (4, "existing")
    assert "--force" in result.output
    assert run_init("my data", "--force").exit_code == 0


def test_no_plan_is_created_if_a_case_is_unscored(recordings, write_file):
    write_file("out.txt", f"a {TEN_WORDS}\n")
    result = run_init("my data", "--model", "transcripts:out.txt")
    assert result.exit_code == 1
    assert "no: 1/b" in result.output
    assert not [*Path().glob("*.yaml"), *Path().glob(".*.partial")]


def test_source_defaults_to_working_directory_or_template(write_file):
    assert "outline" in run_init().stdout
    write_file("recordings/a.wav")
    write_file("recordings/a.txt", "hello")
    assert len(load_plan(Path("plan.yaml")).cases) == 1
    assert "1 case." in run_init("--force").stdout


def test_column_mapping_is_stored_in_plan(write_file):
    write_file("set.csv", "Clip name,What was said\na.wav,hallo\n")
    assert run_init("set.csv").exit_code == 4
    columns = ["--column", "audio=Clip name", "--column", "text=What was said"]
    assert run_init("set.csv", *columns, "--language", "no").exit_code == 0
    [case] = load_plan(Path("plan.yaml")).cases
    assert (case.id, case.reference_text, case.language) == ("a", "hallo", "no")


def test_quickstart_is_complete_and_under_size_limit():
    cases = load_plan(QUICKSTART / "plan.yaml").cases
    assert (len(cases), len({case.category for case in cases})) == (20, 3)
    assert sum(case.audio.stat().st_size for case in cases) < 2_000_000


@pytest.mark.models
def test_generated_plan_passes_with_real_model(pytester, write_file):
    for case in load_plan(QUICKSTART / "plan.yaml").cases[::5]:
        write_file(f"set/{case.category}/{case.audio.stem}.txt", case.reference_text)
        shutil.copy(case.audio, f"set/{case.category}")
    assert run_printed_command(pytester, run_init("set", "--model", "whisper-tiny")).ret == 0
    results = json.loads(Path(".migo/report/results.json").read_text(encoding="utf-8"))
    assert results["passed"] is True
    assert results["runs"][0]["overall"]["wer"] < 0.15


def test_printed_command_uses_same_cache_directory(write_file):
    write_file("set/a.txt", "hello")
    shutil.copy(QUICKSTART / "audio/support-1.opus", "set/a.opus")
    write_file("constant.py", "def transcribe(audio):\n    return 'hello'")
    result = run_init("set", "--model", "python:constant:transcribe", "--cache", "cache")
    assert result.stdout.endswith("--migo-cache=cache\n")
    assert (Path("cache").is_dir(), Path(".migo").exists()) == (True, False)


def test_model_error_names_model_option(recordings):
    result = run_init("my data", "--model", "transcripts:absent.txt")
    assert (result.exit_code, result.stderr[:15]) == (4, "Error: --model:")


def test_missing_audio_is_reported(write_file):
    write_file("set.csv", "audio,text\na.wav,hello\nb.wav,bye\n")
    write_file("a.wav")
    assert "The audio of 1 case is missing" in run_init("set.csv").stdout
