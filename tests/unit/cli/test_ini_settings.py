import pytest
from click.testing import CliRunner

from pytest_migo.cli import main
from pytest_migo.cli.ini_settings import get_default
from pytest_migo.results.history import record_run
from tests.support.past_runs import create_results


@pytest.fixture(autouse=True)
def enter_subdirectory(tmp_path, monkeypatch):
    (tmp_path / "tests").mkdir()
    monkeypatch.chdir(tmp_path / "tests")
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("pytest.ini", "[pytest]\nmigo_history = 100%.db"),
        ("tox.ini", "[tox]\n[pytest]\nmigo_history: 100%.db"),
        ("setup.cfg", "[tool:pytest]\nmigo_history = 100%.db"),
        ("pytest.toml", "[pytest]\nmigo_history = '100%.db'"),
        ("pyproject.toml", "[tool.pytest]\nmigo_history = '100%.db'"),
        ("pyproject.toml", "[tool.pytest.ini_options]\nmigo_history = '100%.db'"),
        ("pytest.ini", "[pytest]\nmigo_history = x\naddopts = -q\n  --migo-history ../100%.db"),
        ("pytest.toml", "[pytest]\naddopts = ['--migo-history=../100%.db']"),
    ],
)
def test_history_command_uses_configured_file(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    (tmp_path / "tests/pyproject.toml").write_text("[project]")
    record_run(tmp_path / "100%.db", create_results())
    assert CliRunner().invoke(main, ["history"]).exit_code == 0
    assert CliRunner().invoke(main, ["history", "--history=other.db"]).exit_code == 4


@pytest.mark.parametrize(("setting", "expected"), [("true", True), ("no", False), ("", False)])
def test_boolean_setting_is_default_of_flag(tmp_path, setting, expected):
    (tmp_path / "pytest.ini").write_text(f"[pytest]\nmigo_offline = {setting}")
    assert main.get_command(None, "init").make_context("init", []).params["offline"] is expected


def test_environment_overrides_ini_file(tmp_path, monkeypatch):
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --migo-device=mps")
    monkeypatch.setenv("PYTEST_ADDOPTS", "--migo-device cpu")
    assert get_default("device", "auto") == "cpu"


def test_invalid_ini_file_is_usage_error(tmp_path):
    (tmp_path / "pytest.toml").write_text("[pytest")
    result = CliRunner().invoke(main, ["history"])
    assert (result.exit_code, "pytest.toml" in result.output) == (4, True)
