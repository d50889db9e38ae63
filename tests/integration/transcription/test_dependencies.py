"""The cache and `migo merge` detect a changed dependency, even with an unchanged `version`."""

import shlex
import shutil
import sys
import venv

import pytest

from tests.support.fake_models import ModelHarness, get_outcomes, write_files
from tests.support.project import CANDIDATE_OPTION, MODEL

PYTHON = shlex.quote(sys.executable)
READ_WEIGHTS = "import sys; print(open(sys.argv[1]).read())"


@pytest.fixture
def harness(tmp_path):
    """A harness with a private parent directory, for files outside the plan's directory."""
    (tmp_path / "root/plan").mkdir(parents=True)
    harness = ModelHarness(tmp_path / "root/plan")
    harness.cache = harness.directory / ".migo/cache"
    yield harness
    harness.close()


def transcribe_clips(harness, spec, clip_count=1):
    """Return the last clip's text, and whether it was a cache miss."""
    *_, result = harness.get_transcriptions(spec, harness.create_jobs(clip_count), version="1")
    return result.transcript.text, result.fresh


def assert_edit_is_detected(harness, spec, edit):
    assert [transcribe_clips(harness, spec) for _ in range(2)] == [("old", True), ("old", False)]
    edit()
    assert transcribe_clips(harness, spec) == ("newer", True)


def replace_text(path):
    path.write_text(path.read_text().replace("old", "newer"))


# The spec and its files. The first file is edited.
MODELS = {
    **{
        name: (f"command:sh asr.sh {name} {{audio}}", {name: "old", "asr.sh": 'cat "$1"'})
        for name in ("words.txt", "words.csv", "words", "words.log")
    },
    "outside directory": (
        "command:sh asr.sh --model=../models {audio}",
        {"../models/a/weights": "old", "asr.sh": 'cat "${1#*=}"/a/*'},
    ),
    "language placeholder": (
        "command:sh asr.sh ../models/{language}.bin {audio}",
        {"../models/en.bin": "old", "asr.sh": 'cat "$1"'},
    ),
    "python -m": (
        f"command:{PYTHON} -m asr.cli {{audio}}",
        {"asr/cli.py": "print('old')", "asr/__init__.py": ""},
    ),
    "python -m namespace package": (
        f"command:{PYTHON} -m asr {{audio}}",
        {"asr/text.py": "TEXT = 'old'", "asr/__main__.py": "from .text import TEXT; print(TEXT)"},
    ),
    "script import": (
        f"command:{PYTHON} bin/asr.py {{audio}}",
        {
            "bin/lib/text.py": "TEXT = 'old'",
            "bin/asr.py": "from lib import text; print(text.TEXT)",
        },
    ),
    "wrapper script": (
        "command:./bin/asr {audio}",
        {
            "../weights": "old",
            "bin/asr": f'#!/bin/sh\n{PYTHON} "$(dirname "$0")/run.py" ../weights',
            "bin/run.py": READ_WEIGHTS,
        },
    ),
    "configuration": (
        "command:sh asr.sh asr.yaml {audio}",
        {"../weights": "old", "asr.yaml": "model: ../weights", "asr.sh": "cat $(cut -c8- $1)"},
    ),
    "sibling package": (
        "python:asr:transcribe",
        {
            "shared/text.py": "TEXT = 'old'",
            "shared/__init__.py": "from .text import TEXT",
            "asr/__init__.py": "def transcribe(audio):\n    import shared\n    return shared.TEXT",
        },
    ),
    "computed import": (
        "python:asr:transcribe",
        {
            "engine_a.py": "TEXT = 'old'",
            "asr.py": "transcribe = lambda audio: __import__('engine_' + 'a').TEXT",
        },
    ),
    "file that is read outside Python": (
        "python:asr:transcribe",
        {
            "../models/weights": "old",
            "asr.py": "import subprocess as s\ntranscribe = lambda audio: s.check_output("
            "['cat', '../models/weights'], cwd=__file__[:-6], text=True)",
        },
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_edited_dependency_changes_cache_key_and_identity(harness, tmp_path, name):
    spec, files = MODELS[name]
    write_files(harness.directory, files)
    identity = harness.locate_model(spec).identity
    shutil.copytree(tmp_path / "root", tmp_path / "other/machine")
    assert ModelHarness(tmp_path / "other/machine/plan").locate_model(spec).identity == identity
    write_files(harness.directory, {"notes.txt": "unrelated"})
    assert harness.locate_model(spec).identity == identity

    assert_edit_is_detected(
        harness, spec, lambda: replace_text(harness.directory / next(iter(files)))
    )
    assert harness.locate_model(spec).identity != identity


@pytest.mark.parametrize("argument", ["../models/latest", "../models"])
def test_retargeted_symlink_invalidates_cache(harness, argument):
    script = 'cat "$1"/weights 2> /dev/null || cat "$1"/latest/weights'
    files = {"../models/v1/weights": "old", "../models/v2/weights": "newer", "asr.sh": script}
    write_files(harness.directory, files)
    (link := harness.directory / "../models/latest").symlink_to("v1")
    spec = f"command:sh asr.sh {argument} {{audio}}"
    assert_edit_is_detected(harness, spec, lambda: (link.unlink(), link.symlink_to("v2")))


def test_module_in_another_environment_is_tracked(harness):
    venv.create(harness.directory / "../env", symlinks=True)
    [site_directory] = (harness.directory / "../env").glob("lib/*/site-packages")
    write_files(site_directory, {"asr.py": "import engine", "engine.py": "print('old')"})
    spec = "command:../env/bin/python -m asr {audio}"
    assert_edit_is_detected(harness, spec, lambda: replace_text(site_directory / "engine.py"))


def test_path_in_environment_variable_is_tracked(harness, monkeypatch):
    script = "import os; print(open(os.environ['WEIGHTS']).read())"
    write_files(harness.directory, {"../a": "old", "../b": "newer", "asr.py": script})
    monkeypatch.setenv("WEIGHTS", "../a")
    spec = f"command:{PYTHON} asr.py {{audio}}"
    assert_edit_is_detected(harness, spec, lambda: monkeypatch.setenv("WEIGHTS", "../b"))


@pytest.mark.parametrize("edited_name", ["step1.bin", "step2.bin"])
def test_changed_file_or_listing_read_at_runtime_invalidates_cache(harness, edited_name):
    spec = harness.write_model("return max((ROOT / ('ck' + 'pt')).glob('step*')).read_text()")
    write_files(harness.directory, {"ckpt/step1.bin": "old"})
    edited_files = {f"ckpt/{edited_name}": "newer"}
    assert_edit_is_detected(harness, spec, lambda: write_files(harness.directory, edited_files))


@pytest.mark.parametrize("redirection", [">>", ">"])
@pytest.mark.parametrize("has_old_log", [False, True])
def test_command_log_is_ignored_until_edited_externally(harness, redirection, has_old_log):
    files = {"asr.sh": f'echo $$ {redirection} "$1"; echo old'}
    write_files(harness.directory, files | ({"asr.log": "earlier\n"} if has_old_log else {}))
    spec = "command:sh asr.sh asr.log {audio}"
    identity = harness.locate_model(spec).identity
    assert [transcribe_clips(harness, spec, clip_count=3)[1] for _ in range(2)] == [True, False]
    assert harness.locate_model(spec).identity == identity
    write_files(harness.directory, {"asr.log": "edited"})
    assert transcribe_clips(harness, spec, clip_count=3)[1]


@pytest.mark.parametrize("is_reverted", [False, True])
def test_file_edited_during_run_leaves_no_stale_transcript(harness, is_reverted):
    write_files(harness.directory, {"words.txt": "old", "asr.sh": 'cat "$1"'})
    spec, jobs = "command:sh asr.sh words.txt {audio}", harness.create_jobs(2)
    with harness.open_transcriber(spec, version="1") as transcriber:
        assert get_outcomes(transcriber.submit_jobs(jobs[:1])) == ["old"]
        write_files(harness.directory, {"words.txt": "old and newer"})
        assert get_outcomes(transcriber.submit_jobs(jobs[1:])) == ["old and newer"]
    expected = "old" if is_reverted else "old and newer"
    write_files(harness.directory, {"words.txt": expected})
    assert harness.run_jobs(spec, jobs, version="1") == [expected] * 2


def test_dependency_on_temporary_directory_disables_reuse(harness):
    write_files(harness.directory, {"asr.sh": "echo old"})
    spec = "command:sh asr.sh /tmp {audio}"
    assert "not reused" in harness.locate_model(spec, version="1").warning
    assert [transcribe_clips(harness, spec) for _ in range(2)] == [("old", True)] * 2


@pytest.mark.parametrize(
    ("model", "edited_name"),
    [
        ({"spec": CANDIDATE_OPTION.partition("candidate=")[2]}, "fake.py"),
        ({"spec": "command:sh asr.sh asr.log {audio}", "version": "1"}, "asr.sh"),
    ],
)
def test_merge_rejects_shards_from_before_and_after_edit(project, model, edited_name):
    sources = {"fake.py": MODEL, "asr.sh": 'echo call >> "$1"; echo one'}
    project.write_file("asr.sh", sources["asr.sh"])
    cases = [project.create_case(name, candidate="one", text="one") for name in "ab"]
    project.write_plan(thresholds={"wer": "5%"}, cases=cases, models={"candidate": model})
    shards = [f"shards/results-{index}-of-2.json" for index in (1, 2)]
    for index in (1, 2):
        assert project.run_gate(f"--migo-shard={index}/2", "--migo-report=shards").code == 0
    assert project.run_migo("merge", *shards).code == 0

    project.write_file(edited_name, f"{sources[edited_name]}\n# edited\n")
    assert project.run_gate("--migo-shard=1/2", "--migo-report=shards").code == 0
    run = project.run_migo("merge", *shards)
    assert (run.code, "in its models" in run.output) == (4, True)
