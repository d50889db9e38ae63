"""Usage errors exit with 4 before inference, and an inactive plugin has no side effects."""

import pytest

from tests.support.project import CANDIDATE_OPTION


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        (
            {"threshold": {}},
            [CANDIDATE_OPTION],
            "plan.yaml:1: unknown key 'threshold'. Did you mean",
        ),
        ({}, ["--migo-model=whisper-tinny"], "whisper-tiny"),
        ({}, [], "there is no model to gate"),
        (
            {},
            [CANDIDATE_OPTION, "--migo-model=candidate=python:fake:baseline"],
            "two models are named 'candidate'",
        ),
        ({}, [CANDIDATE_OPTION, "--migo-baseline="], "--migo-baseline is empty"),
        ({}, [CANDIDATE_OPTION, "--migo-baseline=prod.json"], "--migo-save-baseline"),
        ({}, [CANDIDATE_OPTION, "--migo-shard=0/4"], "counted from 1"),
        (
            {},
            [CANDIDATE_OPTION, "--migo-save-baseline=.migo/report/results.json"],
            "cannot hold a baseline",
        ),
        ({"overall": {"regression": "1%"}}, [CANDIDATE_OPTION], "there is no baseline"),
        ({"normalizer": "wisper"}, [CANDIDATE_OPTION, "-n2"], "whisper"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_usage_error_exits_4_and_archives_stale_results(project, keys, options, message):
    project.write_plan(**keys, cases=[project.create_case("a")])
    stale_path = project.write_file(".migo/report/results.json", '{"passed": true}')
    run = project.run_gate(*options)
    assert run.code == 4
    assert message in run.output
    assert not project.read_log("loads")
    assert not stale_path.exists()
    assert (stale_path.parent / "previous/results.json").exists()


def test_missing_extra_is_reported(project):
    from importlib.util import find_spec

    if find_spec("nemo"):
        pytest.skip("needs an environment without NeMo")
    project.write_plan(cases=[project.create_case("a")])
    project.write_file("uv.py", "raise ImportError")  # With uv, the run would install NeMo.
    run = project.run_gate("--migo-model=nemo-xl", env={"PATH": ""})
    assert run.code == 4
    assert "pytest-migo[nemo]" in run.output


@pytest.mark.parametrize("option", [CANDIDATE_OPTION, "--migo-baseline=whisper-tiny"])
def test_option_without_plan_is_usage_error(project, option):
    project.write_file("test_user.py", "def test_user(): pass")
    run = project.run_pytest(option)
    assert run.code == 4
    assert "--migo-plan" in run.output


def test_inactive_plugin_has_minimal_imports_and_no_output(project):
    project.write_file(
        "test_idle.py",
        """
import sys
def test_idle():
    modules = {name.partition(".")[2] for name in sys.modules if name.startswith("pytest_migo.")}
    assert modules == {"core", "core.errors", "plugin", "support", "support.redaction"}
    assert not {"numpy", "pydantic", "yaml", "jiwer"} & sys.modules.keys()
""",
    )
    assert project.run_pytest().code == 0
    assert not (project.directory / ".migo").exists()


def test_fixtures_provide_models_and_results(project):
    project.write_plan(
        cases=[project.create_case("a", candidate="one", baseline="two", text="one")]
    )
    project.write_file(
        "test_user.py",
        """
import numpy

def test_model(migo_model):
    expected = {"candidate": "one", "python:fake:baseline": "two"}[migo_model.name]
    assert migo_model.transcribe("a.wav").text == expected
    assert migo_model.transcribe(numpy.full(8016, 0.1, "float32")).text == expected

def test_load(migo_load_model):
    assert migo_load_model("python:fake:baseline").transcribe("a.wav").text == "two"

def test_results(migo_results):
    assert [run.overall.wer for run in migo_results.runs] == [0, 1]
""",
    )
    models = [CANDIDATE_OPTION, "--migo-model=python:fake:baseline"]
    assert "10 passed" in project.run_gate("test_user.py", *models).output
    alone = project.run_pytest(*models)
    assert "3 passed, 1 error" in alone.output
    assert "needs a plan" in alone.output


def test_reports_never_replace_a_manifest_of_the_same_name(project):
    manifest = project.write_file("cases.csv", "id,text\na,hello\n")
    project.write_plan(cases=[{"manifest": "cases.csv"}])
    run = project.run_gate(
        f"--migo-model={project.write_saved_output('m', {'a': 'hello'})}", "--migo-report=."
    )
    assert run.code == 4
    assert "is not a report" in run.output
    assert manifest.read_text() == "id,text\na,hello\n"


def test_run_installs_no_import_hook_and_restores_the_garbage_collector(project):
    project.write_plan(cases=[{"id": "a", "text": "hi"}])
    project.write_file(
        "test_user.py",
        """
import gc, sys
def test_process_state(migo_results):
    assert (gc.get_freeze_count(), gc.isenabled()) == (0, True)
    assert not [finder for finder in sys.meta_path if "migo" in finder.__module__]
""",
    )
    assert (
        project.run_gate(
            "test_user.py", f"--migo-model={project.write_saved_output('m', {'a': 'hi'})}"
        ).code
        == 0
    )


@pytest.mark.parametrize(
    ("models", "message"),
    [
        (["whisper-tinny"], "whisper-tiny"),
        (["python:fake:absent"], "no function 'absent'"),
        (["m=python:fake:candidate", "m=python:fake:baseline"], "two models are named 'm'"),
    ],
)
def test_invalid_fixture_model_exits_4(project, models, message):
    project.write_file("test_user.py", "def test_user(migo_model): pass")
    run = project.run_pytest(*(f"--migo-model={model}" for model in models))
    assert run.code == 4
    assert message in run.output


def test_fixture_and_plan_share_one_model_load(project):
    project.write_plan(cases=[project.create_case("a"), project.create_case("b")])
    project.write_file(
        "test_user.py", "def test_fixture(migo_model): migo_model.transcribe('a.wav')"
    )
    assert (
        project.run_gate("test_user.py", CANDIDATE_OPTION, "--migo-model=python:fake:baseline").code
        == 0
    )
    assert len(project.read_log("loads")) == 2


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_model_is_located_only_for_selected_items(project, workers):
    project.write_plan(models={"m": "python:absent:model"}, cases=[project.create_case("a")])
    project.write_file("pytest.ini", "[pytest]\nmigo_plan = plan.yaml")
    project.write_file("test_user.py", "def test_user(): pass")
    assert project.run_pytest(workers, "-m", "not migo").code == 0
    assert not (project.directory / ".migo/history.sqlite").exists()
    project.write_file(".migo/report/results.json", '{"passed": true}')
    run = project.run_pytest(workers)
    assert run.code == 4
    assert "no module 'absent'" in run.output
    assert not (project.directory / ".migo/report/results.json").exists()


@pytest.mark.parametrize("option", ["--collect-only", "--setup-plan", "--setup-only"])
def test_dry_run_locates_no_model(project, option):
    project.write_plan(models={"m": "python:absent:model"}, cases=[project.create_case("a")])
    run = project.run_gate(option)
    assert run.code == 0
    assert "case[m/default/a]" in run.output


def test_help_needs_no_model(project):
    project.write_plan(cases=[project.create_case("a")])
    assert "--migo-save-baseline" in project.run_gate("--help").output


def test_transcribe_selects_channel_and_time_range(project):
    project.write_file("asr.py", "def transcribe(audio): return f'{len(audio)} {audio.max():.2f}'")
    project.write_file(
        "test_user.py",
        """
import wave, numpy, pytest, pytest_migo

def test_range(migo_model):
    samples = numpy.repeat([[4096, 8192], [16384, 24576]], 16000, axis=0).astype("<i2")
    with wave.open("call.wav", "wb") as file:
        file.setparams((2, 2, 16000, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    assert migo_model.transcribe("call.wav", channel=0).text == "32000 0.50"
    assert migo_model.transcribe("call.wav", channel=1, duration=0.5).text == "8000 0.25"
    assert migo_model.transcribe("call.wav", channel=1, offset=1).text == "16000 0.75"
    for name, value in (("channel", 2), ("channel", 0.5), ("offset", -1), ("duration", 0)):
        with pytest.raises(pytest_migo.MigoError, match=name):
            migo_model.transcribe("call.wav", **{name: value})
    with pytest.raises(pytest_migo.MigoError, match="offset"):
        migo_model.transcribe(numpy.zeros(16000), offset=1)
""",
    )
    run = project.run_pytest("--migo-model=python:asr:transcribe")
    assert run.code == 0, run.output


@pytest.mark.parametrize(("address", "expected_code"), [("http://127.0.0.1:1/hook", 4), ("", 0)])
def test_alerts_extra_is_checked_before_inference(project, address, expected_code):
    project.write_plan(alerts=[{"slack": "${HOOK}"}], cases=[project.create_case("a")])
    project.write_file("conftest.py", "import sys\nsys.modules['apprise'] = None")
    run = project.run_gate(CANDIDATE_OPTION, env={"HOOK": address})
    assert run.code == expected_code
    assert ("pytest-migo[alerts]" in run.output) == (not project.read_log("loads")) == bool(address)
