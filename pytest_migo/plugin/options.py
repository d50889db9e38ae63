"""Reads the options, from the command line or else the ini file."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.evaluation.publishing import OutputOptions
from pytest_migo.evaluation.run_specs import parse_model_entry
from pytest_migo.evaluation.shards import parse_shard
from pytest_migo.plan.plan import ModelEntry
from pytest_migo.plugin import OPTIONS_REQUIRING_PLAN, convert_to_setting_name
from pytest_migo.plugin.ini_file import list_command_line_arguments
from pytest_migo.support.filesystem import STATE_DIRECTORY
from pytest_migo.transcription.settings import Settings

# PluginOptions under which pytest runs no test.
_DRY_RUN_OPTIONS = (
    *("collectonly", "help", "version", "markers", "cacheshow"),
    *("showfixtures", "show_fixtures_per_test", "setuponly", "setupplan"),
)


@dataclass(frozen=True, slots=True)
class PluginOptions:
    config: pytest.Config

    @property
    def runs_tests(self) -> bool:
        return not any(self.config.getoption(name, None) for name in _DRY_RUN_OPTIONS)

    @property
    def is_plan_requested(self) -> bool:
        """False if the plans come only from the configuration, as part of the test suite."""
        names = ("plan", *OPTIONS_REQUIRING_PLAN)
        return bool(self.get_value("shard")) or any(map(self.is_on_command_line, names))

    @property
    def selects_only_node_ids(self) -> bool:
        """Paths do not count, because `pytest tests/` in CI must include the configured plans."""
        return (
            not self.is_plan_requested
            and self.config.args_source == pytest.Config.ArgsSource.ARGS
            and all("::" in argument for argument in self.config.args)
        )

    def get_value_and_directory(self, name: str) -> tuple[Any, Path]:
        """Return the option's value, and the directory that its paths are relative to."""
        config = self.config
        value = config.getoption(convert_to_setting_name(name))
        if value is None:
            return config.getini(convert_to_setting_name(name)) or None, (
                config.inipath or config.rootpath / "_"
            ).parent
        if value == "" or (isinstance(value, list) and "" in value):
            # Probably an unset CI variable, which must not select the default.
            raise UsageError(f"--migo-{name} is empty. Pass a value, or omit the option.")
        return value, config.invocation_params.dir

    def get_value(self, name: str) -> Any:
        return self.get_value_and_directory(name)[0]

    def is_on_command_line(self, name: str) -> bool:
        """False if the option comes from `addopts` or an ini setting."""
        arguments = list_command_line_arguments(self.config)
        return any(argument.partition("=")[0] == f"--migo-{name}" for argument in arguments)

    def get_path(self, name: str) -> Path | None:
        value, directory = self.get_value_and_directory(name)
        return None if value is None else _convert_to_absolute_path(value, directory)

    def get_plan_paths(self) -> list[Path]:
        values, directory = self.get_value_and_directory("plan")
        return list(
            dict.fromkeys(_convert_to_absolute_path(value, directory) for value in values or ())
        )

    def get_models(self) -> list[ModelEntry]:
        values, directory = self.get_value_and_directory("model")
        return [
            parse_model_entry(value, directory=directory, origin="--migo-model")
            for value in values or ()
        ]

    def get_baseline(self) -> ModelEntry | None:
        value, directory = self.get_value_and_directory("baseline")
        return (
            parse_model_entry(value, directory=directory, origin="--migo-baseline")
            if value
            else None
        )

    def get_shard(self) -> tuple[int, int] | None:
        value = self.get_value("shard")
        return parse_shard(value) if value else None

    def get_report_directory(self) -> Path:
        return self.get_path("report") or self._get_state_path("report")

    def get_output_options(self) -> OutputOptions:
        return OutputOptions(
            report_directory=self.get_report_directory(),
            history=None
            if self.get_shard()
            else self.get_path("history") or self._get_state_path("history.sqlite"),
            baseline=self.get_path("save-baseline"),
            embed_audio_mb=self._get_megabytes("embed-audio"),
        )

    def create_settings(self, run_id: str, process_count: int) -> Settings:
        return Settings(
            cache=self.get_path("cache") or self._get_state_path("cache"),
            device=self.get_value("device") or "auto",
            offline=bool(self.get_value("offline")),
            refresh=bool(self.get_value("refresh")),
            ray=self.get_value("ray"),
            run_id=run_id,
            process_count=process_count,
        )

    def _get_state_path(self, name: str) -> Path:
        # Not the rootdir: pytest derives it from the paths in option values, too.
        return self.config.invocation_params.dir / STATE_DIRECTORY / name

    def _get_megabytes(self, name: str) -> float:
        value = self.get_value(name) or "0"
        try:
            if 0 <= (number := float(value)) < math.inf:
                return number
        except ValueError:
            pass
        raise UsageError(f"--migo-{name} must be a size in megabytes, not '{value}'.")


def _convert_to_absolute_path(value: str, directory: Path) -> Path:
    return Path(os.path.abspath(directory / os.path.expanduser(value)))
