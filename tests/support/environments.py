"""Virtual environments and wheels for tests, without a package index."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest


def find_python(version):
    """Return the interpreter of Python `version` from pyenv or the PATH, or skip the test."""
    pyenv_root = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    pyenv_paths = pyenv_root.glob(f"versions/{version}.*/bin/python")
    for path in (*pyenv_paths, shutil.which(f"python{version}")):
        if path and subprocess.run([path, "-V"], capture_output=True).returncode == 0:
            return str(path)
    return pytest.skip(f"needs Python {version}")


def link_numpy(directory):
    """Link this process's NumPy, and no other package, into `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    for path in Path(np.__file__).parents[1].glob("numpy*"):
        (directory / path.name).symlink_to(path)
    return directory


def create_venv(directory, python=sys.executable):
    """Create an empty environment, and return its site-packages directory."""
    subprocess.run([python, "-m", "venv", "--without-pip", directory], check=True)
    return next(directory.glob("lib/python*/site-packages"))


def get_package_files(name, version, files):
    metadata = f"{name}-{version}.dist-info"
    files = files | {
        f"{metadata}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{metadata}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    return files | {f"{metadata}/RECORD": "".join(f"{path},,\n" for path in files)}


def write_wheel(directory, name, version, files):
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for file_name, content in get_package_files(name, version, files).items():
            wheel.writestr(file_name, content)
    return path


@pytest.fixture
def wheel_directory(tmp_path_factory, monkeypatch):
    """uv's only source of packages. It has NumPy, and versions 1.0 and 2.0 of `toolkit`."""
    root = tmp_path_factory.mktemp("index")
    wheels = root / "wheels"
    write_wheel(wheels, "numpy", np.__version__, {"numpy.pth": str(link_numpy(root / "linked"))})
    for version in ("1.0", "2.0"):
        write_wheel(wheels, "toolkit", version, {"toolkit.py": f"TEXT = 'version {version}'"})
    (root / "uv.toml").write_text(f"no-index = true\nfind-links = ['{wheels}']\n")
    monkeypatch.setenv("UV_CONFIG_FILE", str(root / "uv.toml"))
    monkeypatch.setenv("UV_CACHE_DIR", str(root / "cache"))
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    return wheels
