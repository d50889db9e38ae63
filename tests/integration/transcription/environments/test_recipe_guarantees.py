"""A model runs the packages that its recipe names, and the creation leaks nothing."""

import os
import subprocess
import sys

import pytest

from pytest_migo.core.errors import MigoError, UsageError
from pytest_migo.plan.plan import EnvironmentSpec
from pytest_migo.transcription.backends.python import PythonBackend
from pytest_migo.transcription.environments.creation import find_uv
from pytest_migo.transcription.environments.credentials import remove_credentials, shorten_urls
from pytest_migo.transcription.environments.inspection import inspect_environment
from pytest_migo.transcription.environments.recipes import create_recipe
from pytest_migo.transcription.ray.actor import WorkerActor
from tests.support.environments import create_venv, get_package_files, link_numpy, write_wheel
from tests.support.fake_models import is_running, wait_until, write_files

needs_uv = pytest.mark.skipif(not find_uv(), reason="needs the environments extra")
pytestmark = pytest.mark.usefixtures("wheel_directory")
CREATION_SCRIPT = """
from pathlib import Path
from pytest_migo.plan.plan import EnvironmentSpec
from pytest_migo.transcription.environments.creation import create_environment
from pytest_migo.transcription.environments.recipes import create_recipe
spec, cache = EnvironmentSpec(packages=("./app", "-c pins.txt")), Path("cache").absolute()
create_environment(create_recipe(spec, (), Path.cwd(), cache), cache, "model", print)
"""


def locate_environment(harness, *packages):
    spec = harness.write_model()
    return harness.locate_model(
        spec, environment=EnvironmentSpec(packages=packages)
    ).lookup.environment


def list_files_with_secret(directory):
    return [p for p in directory.rglob("*") if p.is_file() and b"hunter" in p.read_bytes()]


@pytest.mark.parametrize(
    ("file_name", "body", "module_code"),
    [
        ("asrlib/__init__.py", "", "import asrlib"),
        ("asrlib.py", "import asrlib", ""),
        ("vendor/asrlib.py", "", "import vendor.asrlib"),
    ],
)
def test_imported_module_must_not_shadow_installed_module(harness, file_name, body, module_code):
    files = dict.fromkeys(["asrlib/__init__.py", "vendor/asrlib.py", "examples/__init__.py"], "")
    write_files(link_numpy(create_venv(harness.directory / "env")), files)
    write_files(harness.directory, {"examples/__init__.py": ""})
    spec, jobs = harness.write_model(body, module_code), harness.create_jobs(1)
    assert harness.get_transcriptions(spec, jobs, environment="env")[0].transcript.text
    write_files(harness.directory, {file_name: ""})
    with pytest.raises(MigoError, match=f"{file_name} shadows the module"):
        harness.get_transcriptions(spec, jobs, environment="env")


@needs_uv
@pytest.mark.parametrize("lines", [["toolkit==2.0"], ["toolkit-3.0-py3-none-any.whl"]])
def test_overridden_requirement_is_usage_error(harness, lines):
    write_wheel(harness.directory, "toolkit", "3.0", {"toolkit.py": ""})
    with open(os.environ["UV_CONFIG_FILE"], "a") as file:
        file.write("override-dependencies = ['toolkit==1.0']\n")
    with pytest.raises(UsageError, match=r"requires toolkit.*but uv installed 1\.0"):
        locate_environment(harness, *lines)
    assert not list(harness.cache.glob("environments/*/"))


@needs_uv
def test_inapplicable_requirements_are_not_verified(harness):
    write_files(harness.directory, {"pins.txt": "unused==1\ntoolkit<2"})
    write_files(harness.directory, {"toolkit/pyproject.toml": "[project]\nname = 'toolkit'"})
    lines = (
        "ToolKit>=1",
        "toolkit[gpu]",
        "toolkit==9; python_full_version < '3.9.1'",
        "-c pins.txt",
    )
    assert locate_environment(harness, *lines).packages["toolkit"] == "1.0"


@pytest.mark.parametrize("line", ["-e app", "--editable=./app[gpu]", "-e file:.#subdirectory=app"])
def test_only_metadata_of_editable_project_changes_recipe(harness, line):
    digests = []
    for name in ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "module.py"):
        write_files(harness.directory / "app", {name: "content"})
        spec = EnvironmentSpec(packages=(line,))
        digests.append(create_recipe(spec, (), harness.directory, harness.cache).local_digest)
    assert (len(set(digests)), digests[-1]) == (4, digests[-2])


@needs_uv
def test_credentials_are_not_stored_and_can_be_rotated(
    harness, wheel_directory, file_server, monkeypatch
):
    # uv falls back to a complete download if the server rejects HEAD with this status.
    monkeypatch.setattr(
        file_server.RequestHandlerClass, "do_HEAD", lambda self: self.send_error(405), raising=False
    )
    wheel = wheel_directory / "toolkit-1.0-py3-none-any.whl"
    file_server.files[f"/hunter0/{wheel.name}?token=hunter1"] = wheel.read_bytes()
    url = file_server.url.replace("//", "//user:${TOKEN}@")
    directories = set()
    for token in ("hunter1", "hunter2"):
        monkeypatch.setenv("TOKEN", token)
        line = f"toolkit @ {url}/hunter0/{wheel.name}?token=${{TOKEN}}"
        directories.add(locate_environment(harness, line).directory)
    (directory,) = directories
    assert not list_files_with_secret(directory / "lib")


@pytest.mark.parametrize("suffix", ["/{}/a.zip", "/a.zip?key={}", "/a.git@{}", "/a.zip#sha256={}"])
def test_url_parts_that_select_content_stay_in_cache_key(suffix):
    assert len({remove_credentials(f"a @ https://host{suffix.format(n)}") for n in "12"}) == 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("fetch: `https://host/secret/simple/a/`.", "fetch: `https://host/.../a`."),
        ("(http://u:p@host:1/secret/a.whl?x=y) failed", "(http://host:1/.../a.whl) failed"),
        ("git+https://host/secret/a.git@v1#x=y", "git+https://host/.../a.git@v1"),
        ("https://host/a https://host file:///a/b/c", "https://host/a https://host file:///a/b/c"),
    ],
)
def test_urls_are_shortened(text, expected):
    assert shorten_urls(text) == expected


@needs_uv
def test_error_omits_path_of_configured_index(harness, file_server, monkeypatch):
    monkeypatch.setenv("UV_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"{file_server.url}/hunter2/simple")
    with pytest.raises(UsageError, match=r"127\.0\.0\.1:\d+/\.\.\./") as raised:
        locate_environment(harness, "toolkit")
    assert "hunter2" not in str(raised.value)


@needs_uv
@pytest.mark.skipif(sys.platform != "linux", reason="needs F_SETSIG")
def test_sigterm_kills_build_and_leaves_no_secret(tmp_path):
    pid_path = tmp_path / "pids"
    files = {
        "app/pyproject.toml": "[build-system]\nrequires=[]\nbuild-backend='slow'\n"
        "backend-path=['.']",
        "app/slow.py": f"import os, time\nwith open({str(pid_path)!r}, 'w') as file:\n"
        "    print(os.getpid(), os.getppid(), file=file)\ntime.sleep(30)",
        "pins.txt": "unused @ http://user:${TOKEN}@127.0.0.1/unused-1-py3-none-any.whl",
        "tmp/empty": "",
    }
    write_files(tmp_path, files)
    variables = os.environ | {"TOKEN": "hunter2", "TMPDIR": str(tmp_path / "tmp")}
    with subprocess.Popen(
        [sys.executable, "-c", CREATION_SCRIPT], cwd=tmp_path, env=variables
    ) as process:
        try:
            wait_until(lambda: pid_path.exists() and pid_path.read_text(), 20)
        finally:
            process.terminate()
    wait_until(lambda: not any(is_running(int(pid)) for pid in pid_path.read_text().split()), 10)
    assert not [path for path in list_files_with_secret(tmp_path) if not path.is_symlink()]


def test_egg_metadata_without_version_is_ignored(harness):
    site_directory = create_venv(harness.directory / "env")
    (site_directory / "empty.egg-info").mkdir()
    (site_directory / "legacy.egg-info").write_bytes(b"Author: \xe9\nVersion: 2\n")
    write_files(
        site_directory, {"a.egg-info/PKG-INFO": "Name: a", "b.egg-info/PKG-INFO": "Version: 1"}
    )
    environment = inspect_environment(harness.directory / "env", harness.cache)
    assert environment.packages == {"b": "1", "legacy": "2"}


@pytest.mark.parametrize(
    "keys", [{"python": "3.11\0"}, {"packages": ("~\0",)}, {"python": "\ud800"}]
)
def test_invalid_character_is_usage_error(harness, keys):
    with pytest.raises(UsageError, match="invalid character U"):
        harness.locate_model(harness.write_model(), environment=EnvironmentSpec(**keys))


def test_ray_node_rejects_different_editable_source(harness, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(harness.directory / "node"))
    monkeypatch.setattr(PythonBackend, "requires", ("toolkit",))
    project = harness.directory / "source"
    record = f'{{"url": "{project.as_uri()}", "dir_info": {{"editable": true}}}}'
    files = get_package_files("toolkit", "1", {"toolkit-1.dist-info/direct_url.json": record})
    write_files(link_numpy(create_venv(harness.directory / "env")), files)
    write_files(project, {"toolkit.py": "original"})
    expected = harness.locate_model(harness.write_model(), environment="env").lookup.environment
    replicate_environment = WorkerActor()._replicate_environment
    assert (
        replicate_environment(expected, PythonBackend, is_offline=True).directory
        == expected.directory
    )
    write_files(project, {"toolkit.py": "edited"})
    with pytest.raises(MigoError, match="editable sources"):
        replicate_environment(expected, PythonBackend, is_offline=True)
