"""`migo models` and `migo cache`."""

import os

import pytest
from click.testing import CliRunner

from pytest_migo.cli import main
from pytest_migo.transcription.registry import BUILT_IN_BACKENDS, MODEL_ALIASES

ENGINE_BACKEND = """
class Custom(Backend):
    @classmethod
    def select_engine(cls, options, device):
        name, library = ("small", {cpu!r}) if device == "cpu" else ("large", {cuda!r})
        return Engine(name=name, requires=(library,), extra=name)
"""
READY = f"ready (pytest {pytest.__version__})"


def run_migo(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return " ".join(result.output.split())


def test_models_lists_aliases_backends_and_missing_packages(harness, monkeypatch):
    harness.install_backend(
        monkeypatch, "class Custom(Backend): requires = ('migo-absent-toolkit',)"
    )
    output = run_migo("models")
    assert all(
        f" {name} " in output for name in [*MODEL_ALIASES, *BUILT_IN_BACKENDS, "transcripts"]
    )
    assert "command ready options: concurrency" in output
    assert "custom not installed: needs migo-absent-toolkit" in output


def test_cache_prune_uses_last_use_and_keeps_unrelated_files(harness):
    spec, jobs = harness.write_model(), harness.create_jobs(2)
    assert "holds 0.0 MB" in run_migo("cache", "--cache", harness.cache)
    for name in ("old", "new"):
        harness.run_jobs(spec, jobs, name=name, version=name)
    for path in harness.cache.rglob("*"):
        os.utime(path, (0, 0))
    harness.run_jobs(spec, jobs, name="new", version="new")
    (harness.cache / "transcripts/unrelated").mkdir()
    assert "2 transcripts of old" in run_migo("cache", "--cache", harness.cache)
    assert "of new" not in run_migo("cache", "prune", "--cache", harness.cache)
    listing = run_migo("cache", "--cache", harness.cache)
    assert ("of old" in listing, "of new" in listing) == (False, True)
    run_migo("cache", "prune", "--all", "--cache", harness.cache)
    assert [path.name for path in harness.cache.glob("transcripts/*")] == ["unrelated"]


@pytest.mark.parametrize(
    ("cpu", "cuda", "expected"),
    [
        ("pytest", "migo-absent", f"{READY} on cuda: not installed: needs pytest-migo[large]"),
        ("migo-absent", "pytest", f"not installed: needs pytest-migo[small] on cuda: {READY}"),
    ],
)
def test_models_lists_status_per_engine(harness, monkeypatch, cpu, cuda, expected):
    harness.install_backend(monkeypatch, ENGINE_BACKEND.format(cpu=cpu, cuda=cuda))
    assert f"custom {expected}" in run_migo("models")
