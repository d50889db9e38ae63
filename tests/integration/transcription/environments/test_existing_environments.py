import shutil
import subprocess

import pytest

from pytest_migo.core.errors import ModelError, UsageError
from pytest_migo.transcription.environments.creation import find_uv
from tests.support.environments import create_venv, find_python, get_package_files, link_numpy
from tests.support.fake_models import get_outcomes, write_files
from tests.support.paths import REPOSITORY_ROOT

IMPORT_WORKER_SCRIPT = """
import importlib, pathlib, sys, types
sys.modules["numpy"] = types.ModuleType("numpy")
for path in pathlib.Path("pytest_migo/transcription/worker").rglob("[!_]*.py"):
    importlib.import_module(".".join(path.with_suffix("").parts))
from pytest_migo.transcription.transcript import Transcript
print(*(name for name in sys.modules if name.startswith("pytest_migo.") and "worker" not in name))
"""


def install_toolkit(site_directory, version):
    for path in site_directory.glob("toolkit-*"):
        shutil.rmtree(path)
    source = {"toolkit.py": f"TEXT = 'version {version}'"}
    write_files(site_directory, get_package_files("toolkit", version, source))


@pytest.fixture
def site_directory(harness):
    directory = link_numpy(create_venv(harness.directory / "serving env"))
    install_toolkit(directory, "1.0")
    return directory


def test_worker_package_imports_on_python_3_10_with_only_listed_modules():
    command = [find_python("3.10"), "-S", "-B", "-c", IMPORT_WORKER_SCRIPT]
    output = subprocess.check_output(command, cwd=REPOSITORY_ROOT, text=True)
    # pyproject.toml sets ruff's target version for the same modules.
    assert {name.removeprefix("pytest_migo.") for name in output.split()} == {
        *("core", "core.errors", "core.transcript"),
        *("support", "support.file_states", "support.redaction"),
        *("transcription", "transcription.transcript"),
    }


@pytest.mark.models
@pytest.mark.skipif(not find_uv(), reason="needs the environments extra")
@pytest.mark.parametrize("version", ["3.10", "3.11"])
def test_python_model_runs_on_old_python_with_only_numpy(harness, version):
    create_venv(harness.directory / "old", find_python(version))
    subprocess.run(
        [find_uv(), "pip", "install", "-p", harness.directory / "old", "numpy"], check=True
    )
    spec = harness.write_model(
        "return Transcript('%d.%d' % sys.version_info[:2], (Segment(0, 1, str(audio.dtype)),))",
        "from pytest_migo.transcription.transcript import Segment, Transcript",
    )
    (result,) = harness.get_transcriptions(spec, harness.create_jobs(1), environment="old")
    assert (result.transcript.text, result.transcript.segments[0].text) == (version, "float32")
    identity = harness.locate_model(spec, environment="old").identity["environment"]
    assert (identity["python"], list(identity["packages"])) == (version, ["numpy"])


def test_packages_of_pytest_and_startup_output_do_not_reach_model(
    harness, site_directory, monkeypatch
):
    (site_directory / "banner.pth").write_text("import sys; sys.stdout.write('banner')")
    monkeypatch.setenv("PYTHONPATH", str(pytest.__path__[0] + "/.."))
    spec = harness.write_model(
        'return f\'{find_spec("pytest")} {sys.prefix} {shutil.which("python")}\'',
        "import shutil; from importlib.util import find_spec",
    )
    directory = harness.directory / "serving env"
    assert harness.run_jobs(spec, harness.create_jobs(1), environment="serving env") == [
        f"None {directory} {directory}/bin/python"
    ]
    with pytest.raises(UsageError, match="no module 'yaml'"):
        harness.locate_model("python:yaml:load", environment="serving env")


def test_upgrade_and_edits_invalidate_cache(harness, site_directory, monkeypatch):
    # Neither the package nor the file is visible to the static scan.
    spec = harness.write_model(
        "return eval('__imp' + 'ort__(\"toolkit\").TEXT') + DATA.read_text()",
        "DATA = ROOT / ('da' + 'ta')",
    )
    jobs = harness.create_jobs(1)
    (harness.directory / "data").write_text(" a")

    def run_jobs():
        return harness.run_jobs(spec, jobs, environment="serving env", version="1")

    assert run_jobs() == ["version 1.0 a"]
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "Popen", None)  # A cached run starts no process.
        assert run_jobs() == ["version 1.0 a"]
    (harness.directory / "data").write_text(" b")
    assert run_jobs() == ["version 1.0 b"]
    install_toolkit(site_directory, "2.0")
    assert run_jobs() == ["version 2.0 b"]
    (site_directory / "toolkit.py").write_text("TEXT = 'patched'")
    assert run_jobs() == ["patched b"]


def test_upgrade_during_run_fails_and_caches_nothing(harness, site_directory):
    spec = harness.write_model()
    transcriber = harness.open_transcriber(spec, environment="serving env", version="1")
    install_toolkit(site_directory, "2.0")
    (error,) = get_outcomes(transcriber.submit_jobs(harness.create_jobs(1)))
    assert isinstance(error, ModelError)
    assert "changed during the run" in str(error)
    assert not list(harness.cache.glob("transcripts/*/??/*"))


def test_identity_follows_pth_files_and_direct_installs(harness, site_directory):
    def get_packages():
        model = harness.locate_model(harness.write_model(), environment="serving env")
        return model.identity["environment"]["packages"]

    assert list(get_packages()) == ["numpy", "toolkit"]
    extra_directory = harness.directory / "extra"
    (site_directory / "extra.pth").write_text(str(extra_directory))
    assert list(get_packages()) == ["numpy", "toolkit"]
    versions = set()
    for source_digest in ("a", "b"):
        files = get_package_files("My_Fork", "1.0", {"My_Fork-1.0.dist-info/direct_url.json": "{}"})
        files["My_Fork-1.0.dist-info/RECORD"] += f"fork.py,sha256={source_digest},1\n"
        write_files(extra_directory, files)
        versions.add(get_packages()["my-fork"])
    assert len(versions) == 2


@pytest.mark.parametrize(
    ("spec", "environment", "message"),
    [
        ("python:model:transcribe", "missing", "is not a virtual environment"),
        ("faster-whisper:tiny", "serving env", "serving env: faster-whisper ctranslate2"),
        ("whisper-tiny", "serving env", "'whisper' does not support `environment`.* transformers"),
        ("transcripts:out.jsonl", "serving env", "does not support `environment`"),
    ],
)
def test_unusable_environment_is_usage_error(harness, site_directory, spec, environment, message):
    harness.write_model()
    with pytest.raises(UsageError, match=message):
        harness.locate_model(spec, environment=environment)


def test_python_before_3_10_is_usage_error(harness):
    create_venv(harness.directory / "old", find_python("3.9"))
    with pytest.raises(UsageError, match=r"has Python 3\.9.* 3\.10 or later"):
        harness.locate_model(harness.write_model(), environment="old")
