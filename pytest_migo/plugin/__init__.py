"""The pytest plugin's entry point: options, fixtures and activation. PYTEST_DONT_REWRITE

Every pytest run of an environment loads this module, so it imports all others lazily.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pytest_migo.evaluation.loaded_model import LoadedModel
    from pytest_migo.plugin.session import MigoSession
    from pytest_migo.results.schema import Results

SESSION_PLUGIN_NAME = "migo-session"

# Name, metavar and help. Each is the option --migo-NAME and the ini setting migo_NAME.
LIST_OPTIONS = (
    ("plan", "PATH", "A plan to run; repeatable."),
    ("model", "[NAME=]SPEC", "A model to gate; repeatable. Default: the plan's models."),
)
VALUE_OPTIONS = (
    ("baseline", "[NAME=]SPEC", "Compare with a model, a results.json[#MODEL], or none."),
    ("save-baseline", "FILE", "Save the results after a complete run that passed."),
    ("report", "DIR", "The report directory. Default: .migo/report."),
    ("cache", "DIR", "The cache of transcripts and downloads. Default: .migo/cache."),
    ("history", "FILE", "The database of all runs. Default: .migo/history.sqlite."),
    ("device", "DEVICE", "auto (default), cpu, cuda, cuda:N or mps."),
    ("shard", "I/N", "Run one shard, 1/N to N/N, for `migo merge`."),
    ("ray", "ADDRESS", "Transcribe on a Ray cluster."),
    ("embed-audio", "MB", "Embed the worst clips in report.html, up to this size."),
)
FLAG_OPTIONS = (
    ("offline", "", "Use only local and cached files."),
    ("refresh", "", "Ignore cached transcripts."),
    ("no-junit-properties", "", "Write no JUnit properties, for strict validators."),
)
OPTIONS_REQUIRING_PLAN = ("baseline", "save-baseline", "shard")
_FIXTURE_NAMES = frozenset({"migo_model", "migo_load_model", "migo_results"})


class HookSpecs:
    @pytest.hookspec
    def pytest_migo_alert(self, config: pytest.Config, results: Results) -> None:
        """Called once when a gate fails or the run has an error, also under xdist."""


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(HookSpecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("migo", "regression testing of speech recognition")
    for name, metavar, help_text in LIST_OPTIONS:
        group.addoption(f"--migo-{name}", action="append", metavar=metavar, help=help_text)
        parser.addini(convert_to_setting_name(name), help_text, type="linelist")
    for name, metavar, help_text in VALUE_OPTIONS:
        group.addoption(f"--migo-{name}", metavar=metavar, help=help_text)
        parser.addini(convert_to_setting_name(name), help_text)
    for name, _, help_text in FLAG_OPTIONS:
        group.addoption(f"--migo-{name}", action="store_true", default=None, help=help_text)
        parser.addini(convert_to_setting_name(name), help_text, type="bool")


def convert_to_setting_name(name: str) -> str:
    return f"migo_{name.replace('-', '_')}"


SETTING_NAMES = tuple(
    convert_to_setting_name(name) for name, *_ in (*LIST_OPTIONS, *VALUE_OPTIONS, *FLAG_OPTIONS)
)


def list_unknown_settings(config: pytest.Config) -> list[str]:
    # pytest only warns about unknown keys, and has no public API that lists them.
    unknown_keys: set[str] = getattr(config, "_get_unknown_ini_keys", set)()
    return sorted(name for name in unknown_keys if name.lower().startswith(("migo_", "migo-")))


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    def archive_reports() -> None:
        from pytest_migo.plugin.plan_run import archive_stale_reports

        archive_stale_reports(early_config)

    if early_config.known_args_namespace.migo_plan or early_config.getini("migo_plan"):
        early_config.add_cleanup(archive_reports)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "migo: an item of a plan, or a test that uses a migo fixture"
    )
    if config.getoption("help"):
        return
    # An option that requires a plan also activates the plugin, which reports a missing plan.
    values = (
        config.getoption(convert_to_setting_name(name))
        for name in ("plan", "model", *OPTIONS_REQUIRING_PLAN)
    )
    is_in_ini_file = config.getini("migo_plan") or config.getini("migo_model")
    if is_in_ini_file or any(value is not None for value in values):
        _get_session(config)
    elif list_unknown_settings(config) or any(config.getoption(name) for name in SETTING_NAMES):
        from pytest_migo.core.errors import UsageError
        from pytest_migo.plugin.ini_file import check_ini_file

        try:
            check_ini_file(config)
        except UsageError as error:
            raise pytest.UsageError(str(error)) from None


def _get_session(config: pytest.Config) -> MigoSession:
    session: MigoSession | None = config.pluginmanager.get_plugin(SESSION_PLUGIN_NAME)
    if session is None:
        from pytest_migo.support.gc_control import disable_gc

        with disable_gc():
            from pytest_migo.plugin.session import MigoSession

        session = MigoSession(config)
        config.pluginmanager.register(session, SESSION_PLUGIN_NAME)
    return session


def pytest_itemcollected(item: pytest.Item) -> None:
    if not _FIXTURE_NAMES.isdisjoint(getattr(item, "fixturenames", ())):
        item.add_marker("migo")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "migo_model" in metafunc.fixturenames:
        _get_session(metafunc.config).parametrize_models(metafunc)


@pytest.fixture(scope="session")
def migo_model(request: pytest.FixtureRequest) -> LoadedModel:
    """Each model under test in turn: `migo_model.transcribe(path_or_array).text`."""
    return _get_session(request.config).load_model(getattr(request, "param", None))


@pytest.fixture(scope="session")
def migo_load_model(pytestconfig: pytest.Config) -> Callable[[str], LoadedModel]:
    """Loads a model by its spec: `migo_load_model("whisper-tiny")`."""
    return _get_session(pytestconfig).load_model


@pytest.fixture(scope="session")
def migo_results(pytestconfig: pytest.Config) -> Results:
    """The results of all plans and models, with the fields of `results.json`."""
    return _get_session(pytestconfig).evaluate_all_gates()
