import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.plan.plan import EnvironmentSpec, ModelEntry
from pytest_migo.transcription.backends.python import PythonBackend
from pytest_migo.transcription.caching.maintenance import list_cache_entries, prune_cache
from pytest_migo.transcription.environments import creation, resolution
from pytest_migo.transcription.models import locate_model
from pytest_migo.transcription.specs import parse_model
from tests.support.environments import write_wheel
from tests.support.fake_models import write_files
from tests.support.project import SENTENCE

pytestmark = [
    pytest.mark.skipif(not creation.find_uv(), reason="needs the environments extra"),
    pytest.mark.usefixtures("wheel_directory"),
]
OLD_TOOLKIT = EnvironmentSpec(packages=("toolkit==1.0",))


@pytest.fixture
def spec(harness):
    return harness.write_model("return toolkit.TEXT", "import toolkit")


def test_library_upgrade_fails_gate_and_report_names_versions(project, wheel_directory):
    for version, text in [("1.0", SENTENCE), ("2.0", "wrong")]:
        write_wheel(wheel_directory, "engine", version, {"engine.py": f"run = lambda _: {text!r}"})
    project.write_plan(
        models={
            name: {"spec": "python:engine:run", "environment": {"packages": [f"engine=={version}"]}}
            for name, version in [("current", "1.0"), ("upgraded", "2.0")]
        },
        baseline="current",
        cases=[project.create_case(f"c{index}") for index in range(12)],
    )
    result = project.run_gate()
    assert result.code == 1, result.output
    assert "upgraded: creating its environment" in result.output
    assert re.search(r"\| engine +2\.0 +1\.0", result.output)
    assert "| engine | 2.0 | 1.0 |" in (project.directory / ".migo/report/summary.md").read_text()
    assert {run["model"]: run["overall"]["errors"] for run in project.read_results()["runs"]} == {
        "current": 0,
        "upgraded": 120,
    }


def test_cached_run_starts_no_process_and_offline_run_creates_nothing(harness, spec, monkeypatch):
    jobs, entry = harness.create_jobs(1), {"environment": OLD_TOOLKIT, "version": "1"}
    with pytest.raises(UsageError, match="has not been created"):
        harness.run_jobs(spec, jobs, harness.create_settings(offline=True), **entry)
    assert not (harness.cache / "environments").exists()
    assert harness.run_jobs(spec, jobs, **entry) == ["version 1.0"]
    monkeypatch.setattr(subprocess, "Popen", None)
    for settings in (harness.create_settings(), harness.create_settings(offline=True)):
        assert harness.run_jobs(spec, jobs, settings, **entry) == ["version 1.0"]


def test_concurrent_runs_create_environment_once(harness, spec):
    entry = ModelEntry(spec=spec, directory=harness.directory, environment=OLD_TOOLKIT)
    messages = []

    def locate(_):
        return locate_model(parse_model(entry), harness.create_settings(), messages.append)

    with ThreadPoolExecutor(3) as pool:
        assert len({model.key for model in pool.map(locate, range(3))}) == 1
    assert sum("creating its environment" in message for message in messages) == 1


@pytest.mark.parametrize(
    "lost_file", ["environment.json", "*/bin/python", "**/toolkit-1.0.dist-info"]
)
def test_incomplete_environment_is_created_again(harness, spec, lost_file):
    first = harness.locate_model(spec, environment=OLD_TOOLKIT).lookup.environment
    next(first.directory.parent.glob(lost_file)).rename(harness.directory / "lost")
    second = harness.locate_model(spec, environment=OLD_TOOLKIT).lookup.environment
    assert (second.packages["toolkit"], first.directory.exists()) == ("1.0", False)


def test_edit_of_included_constraints_creates_new_environment(harness, spec):
    write_files(harness.directory, {"deploy/all.txt": "-c pins.txt  # shared\ntoolkit \\\n >=1\n"})
    for version in ("1.0", "2.0"):
        (harness.directory / "deploy/pins.txt").write_text(f"toolkit=={version}\r\n", "utf-16")
        model = harness.locate_model(
            spec, environment=EnvironmentSpec(requirements="deploy/all.txt")
        )
        assert model.identity["environment"]["packages"]["toolkit"] == version


def test_rebuilt_local_wheel_creates_new_environment(harness, spec):
    jobs = harness.create_jobs(1)
    for text in ("first build", "second build"):
        wheel = write_wheel(
            harness.directory / "dist", "toolkit", "3.0", {"toolkit.py": f"TEXT = {text!r}"}
        )
        environment = EnvironmentSpec(packages=(f"dist/{wheel.name}",))
        assert harness.run_jobs(spec, jobs, environment=environment, version="1") == [text]


def test_failed_install_has_reason_and_leaves_nothing(harness, spec):
    with pytest.raises(UsageError, match=r"No solution found.*toolkit==9"):
        harness.locate_model(spec, environment=EnvironmentSpec(packages=("toolkit==9",)))
    with pytest.raises(UsageError, match=r"No interpreter found for Python 3\.99"):
        harness.locate_model(spec, environment=EnvironmentSpec(python="3.99"))
    assert not list(harness.cache.glob("environments/*/"))


@pytest.mark.parametrize(
    "line",
    [
        "--index-url http://user:hunter2@{host}/simple",
        "--index-url http://hunter2@{host}/simple",
        "--index-url http://{host}/${{TOKEN}}/simple",
        "private @ http://{host}/private-1.0-py3-none-any.whl?token=hunter2",
        "--unknown-option http://user:hunter2@{host}/",
    ],
)
def test_failed_install_has_no_credential(harness, spec, file_server, monkeypatch, line):
    monkeypatch.setenv("TOKEN", "hunter2")
    monkeypatch.setenv("UV_DEFAULT_INDEX", file_server.url)
    monkeypatch.setenv("UV_CONFIG_FILE", os.devnull)
    line = line.format(host=file_server.url.removeprefix("http://"))
    with pytest.raises(UsageError, match="uv exited") as raised:
        harness.locate_model(spec, environment=EnvironmentSpec(packages=(line, "toolkit")))
    contents = [path.read_text() for path in harness.cache.rglob("*") if path.is_file()]
    assert "hunter2" not in str(raised.value) + "".join(contents)


def test_missing_toolkit_uses_default_environment_or_names_extra(harness, spec, monkeypatch):
    for name, value in [
        ("requires", ("toolkit",)),
        ("extra", "kit"),
        ("default_environment", OLD_TOOLKIT),
    ]:
        monkeypatch.setattr(PythonBackend, name, value)
    with monkeypatch.context() as patch:
        patch.setattr(resolution, "find_uv", lambda: None)
        with pytest.raises(UsageError, match=r"pytest-migo\[kit\]"):
            harness.locate_model(spec)
    assert harness.run_jobs(spec, harness.create_jobs(1)) == ["version 1.0"]


def test_cache_lists_and_prunes_environments_by_last_use(harness, spec):
    harness.locate_model(spec, name="old", environment=OLD_TOOLKIT)
    harness.locate_model(spec, name="new", environment=EnvironmentSpec(packages=("toolkit",)))
    for path in harness.cache.glob("environments/*/environment.json"):
        os.utime(path, (0, 0))
    harness.locate_model(spec, environment=EnvironmentSpec(packages=("toolkit",)))
    (pruned,) = prune_cache(harness.cache, unused_days=30)
    (kept,) = list_cache_entries(harness.cache)
    assert pruned.description.endswith("environment of old")
    assert kept.description.endswith("environment of new")


def test_shards_with_different_package_versions_are_not_merged(project, wheel_directory):
    models = {"m": {"spec": "python:fake:candidate", "environment": {"packages": ["toolkit"]}}}
    project.write_plan(models=models, cases=[project.create_case(f"c{i}") for i in range(4)])
    for index, cache in [(1, "first"), (2, "first"), (2, "second")]:
        arguments = (
            f"--migo-shard={index}/2",
            f"--migo-cache={cache}",
            f"--migo-report={cache}{index}",
        )
        assert project.run_gate(*arguments).code == 0
        write_wheel(wheel_directory, "toolkit", "3.0", {"toolkit.py": ""})
    assert (
        project.run_migo("merge", "first1/results-1-of-2.json", "first2/results-2-of-2.json").code
        == 0
    )
    result = project.run_migo("merge", "first1/results-1-of-2.json", "second2/results-2-of-2.json")
    assert result.code == 4
    assert "toolkit 2.0 and 3.0" in result.output
