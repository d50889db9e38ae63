import os
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support.paths import REPOSITORY_ROOT
from tests.support.toolkits import card_speech
from tests.support.toolkits.environments import get_toolkit_python

MODULE_BY_TOOLKIT = {"nemo": "nemo", "espnet": "espnet2"}
TINY_MODELS_DIRECTORY = os.environ.get("MIGO_TINY_MODELS")


def pytest_runtest_setup(item):
    for toolkit, module in MODULE_BY_TOOLKIT.items():
        if not item.get_closest_marker(toolkit):
            continue
        # These download several GB, so they do not run merely because uv is installed.
        can_create = item.get_closest_marker("creates_environment") and TINY_MODELS_DIRECTORY
        if not (can_create or find_spec(module)):
            pytest.skip(f"needs the '{toolkit}' extra: run .ci/toolkits or `tox -e toolkits`")
        if not card_speech.DIRECTORY.is_dir():
            pytest.skip("needs Debian's pocketsphinx-testdata")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Report skips as failures if MIGO_FORBID_SKIPS is set, to detect a broken installation."""
    report = yield
    if report.skipped and os.environ.get("MIGO_FORBID_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"Skipped although MIGO_FORBID_SKIPS is set: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def toolkit_directory(tmp_path_factory):
    """Holds the tiny models and the cache. Set MIGO_TINY_MODELS to reuse them between runs."""
    return Path(TINY_MODELS_DIRECTORY or tmp_path_factory.mktemp("tiny")).resolve()


@pytest.fixture(scope="session")
def get_tiny_model(toolkit_directory):
    """Maps a file name to the path of a tiny model, which is trained on first use."""

    def get_model_path(name):
        toolkit = "nemo" if name.endswith(".nemo") else "espnet"
        directory = toolkit_directory / toolkit
        with FileLock(directory.with_suffix(".lock")):
            if not (directory / name).exists():
                python = get_toolkit_python(toolkit, toolkit_directory / "cache")
                command = [python, "-m", f"tests.support.toolkits.tiny_{toolkit}", directory]
                subprocess.run(command, cwd=REPOSITORY_ROOT, check=True)
        return directory / name

    return get_model_path


@pytest.fixture(autouse=True)
def _restore_environment():
    """Remove the `*_LOAD` variables that a backend sets when it is loaded in the test process."""
    original_names = set(os.environ)
    yield
    for name in set(os.environ) - original_names:
        if name.endswith("_LOAD"):
            del os.environ[name]
