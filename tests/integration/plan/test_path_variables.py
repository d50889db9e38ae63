import json
import shutil

import pytest

from tests.support.paths import REPOSITORY_ROOT

CLIP = REPOSITORY_ROOT / "example_suites/quickstart/audio/support-1.opus"
SECRET = "hunter2"
GATE_ARGUMENTS = (
    "--migo-plan=plan.yaml",
    "--migo-model=m=python:constant:transcribe",
    "--junitxml=junit.xml",
)


@pytest.fixture
def secret_directory(pytester, tmp_path_factory, monkeypatch):
    """Test data outside the project, in a directory whose name must not appear in any output."""
    directory = tmp_path_factory.mktemp("external") / SECRET
    (directory / "set").mkdir(parents=True)
    shutil.copy(CLIP, directory / "a.opus")
    (directory / "broken.wav").write_text("no audio")
    (directory / "a.txt").write_text("hello there")
    rows = [
        {"audio": f"../{name}", "text": "hi"} for name in ("a.opus", "broken.wav", "missing.wav")
    ]
    (directory / "set/m.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (directory / "out.jsonl").write_text('{"id": "other", "pred_text": "x"}')
    monkeypatch.setenv("DATA", str(directory))
    monkeypatch.setenv("LIST", str(directory / "set/m.jsonl"))
    pytester.makepyfile(constant="def transcribe(audio):\n    return 'something else'")
    return directory


def run_gate(pytester, plan, *options):
    pytester.makefile(".yaml", plan=plan)
    result = pytester.runpytest_subprocess(*GATE_ARGUMENTS, *options)
    files = [path for path in pytester.path.rglob("*") if path.is_file()]
    assert [path.name for path in files if SECRET.encode() in path.read_bytes()] == []
    return result


@pytest.mark.parametrize(
    "entry",
    [
        "{manifest: '${LIST}'}",
        "{manifest: '${DATA}/set/m.jsonl'}",
        "{audio: '${DATA}/broken.wav', text_file: '${DATA}/a.txt'}",
    ],
)
def test_output_files_do_not_contain_variable_value(pytester, secret_directory, entry):
    result = run_gate(
        pytester, f"cases: [{entry}]", "--migo-model=saved=transcripts:${DATA}/out.jsonl"
    )
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*${*}*/broken.wav*", "*${DATA}/out.jsonl has no transcript*"])


@pytest.mark.parametrize(
    "line",
    [
        "cases: [{manifest: '${DATA}/absent'}]",
        "cases: [{id: a, text_file: '${DATA}/absent'}]",
        "cases: [{manifest: '${LIST}'}]\nbaseline: ${DATA}/absent.json",
        "cases: [{manifest: '${LIST}'}]\nkeywords: ${DATA}/absent",
        "cases: [{manifest: '${LIST}'}]\nconditions: {loud: {snr: 5, noise: '${DATA}/absent'}}",
    ],
)
def test_usage_error_names_variable(pytester, secret_directory, line):
    result = run_gate(pytester, line)
    assert result.ret == 4
    assert "${DATA}/absent" in result.stderr.str()


def test_paths_with_common_prefix_keep_distinct_names(pytester, secret_directory, monkeypatch):
    monkeypatch.setenv("MIC", SECRET)
    names = ["${DATA}/${MIC}", "${DATA}/${MIC}.wav", "${DATA}/${MIC}1.wav", "${DATA}-b/${MIC}.wav"]
    cases = [{"id": f"c{index}", "audio": name, "text": "hi"} for index, name in enumerate(names)]
    assert run_gate(pytester, json.dumps({"cases": cases})).ret == 1
    [stored_run] = json.loads((pytester.path / ".migo/report/results.json").read_bytes())["runs"]
    assert [case["audio"] for case in stored_run["cases"]] == names


@pytest.mark.parametrize("from_home", [False, True])
def test_audio_is_analyzed_and_embedded(pytester, secret_directory, monkeypatch, from_home):
    if from_home:
        monkeypatch.setenv("HOME", str(secret_directory.parent))
        monkeypatch.setenv("DATA", f"~/{SECRET}")
    plan = "cases: [{audio: '${DATA}/a.opus', text: hello there}]"
    report = pytester.path / ".migo/report"
    assert run_gate(pytester, plan).ret == 0
    size = (report / "report.html").stat().st_size
    assert run_gate(pytester, plan, "--migo-embed-audio=1").ret == 0
    assert (report / "report.html").stat().st_size > size + 5000
    [case] = json.loads((report / "results.json").read_bytes())["runs"][0]["cases"]
    assert case["audio"] == "${DATA}/a.opus"
    assert any("snr" in name for name in case["causes"])


def test_audio_in_project_directory_is_linked_by_relative_path(
    pytester, secret_directory, monkeypatch
):
    shutil.copy(CLIP, pytester.mkdir("clips") / "a.opus")
    monkeypatch.setenv("ROOT", str(pytester.path))
    assert run_gate(pytester, "cases: [{audio: '${ROOT}/clips/a.opus', text: hi}]").ret == 0
    html = (pytester.path / ".migo/report/report.html").read_text(encoding="utf-8")
    assert '"../../clips/a.opus"' in html
    assert str(pytester.path) not in html
