"""Collects plans as test items."""

import sys
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import pytest

from pytest_migo.core.case import Case
from pytest_migo.evaluation.items import CaseTask, ShardTask, Task, TaskRunner
from pytest_migo.evaluation.shards import select_shard_cases
from pytest_migo.plan.plan import Plan

_PARAMETER_NAME = "migo_task"
_MODULE_NAME = "migo_plan"


class PlanFile(pytest.Module):
    """A module of generated, parametrized functions, so that fixtures and `--lf` work."""

    def __init__(self, *, module: ModuleType, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._module = module

    def _getobj(self) -> ModuleType:
        return self._module


def get_task(item: pytest.Item) -> Task | None:
    if not isinstance(item.parent, PlanFile) or not isinstance(item, pytest.Function):
        return None
    return cast(Task, item.callspec.params[_PARAMETER_NAME])


class PlanCollection:
    """The hooks that collect plans and run their items."""

    def __init__(
        self,
        config: pytest.Config,
        task_runner: TaskRunner,
        shard: tuple[int, int] | None,
        records_properties: bool,
    ) -> None:
        self._config = config
        self._task_runner = task_runner
        self._shard = shard
        self._records_properties = records_properties
        self._plans = {
            plan.path: plan for plan in task_runner.evaluator.execution_plan.plans.values()
        }
        self._node_id_prefixes = tuple(f"{self._get_node_id(path)}::" for path in self._plans)
        self._uncollected_plans: dict[Path, Plan] = {}
        self._directory_collectors: dict[Path, pytest.Collector] = {}

    def add_plan_arguments(self, *, replace_defaults: bool) -> None:
        """`replace_defaults` removes the default test paths, but never explicit arguments."""
        config = self._config
        self._uncollected_plans = dict(self._plans)
        if replace_defaults and config.args_source != pytest.Config.ArgsSource.ARGS:
            config.args[:] = []
        argument_paths = {
            (config.invocation_params.dir / argument.partition("::")[0]).resolve()
            for argument in config.args
        }
        for path in self._plans:
            # pytest would parse a bracket as the start of a parameter id.
            if path.resolve() not in argument_paths and "[" not in str(path):
                config.args.append(str(path))

    def is_plan_item(self, nodeid: str) -> bool:
        """Uses the node id, because an xdist controller has no item objects."""
        return nodeid.startswith(self._node_id_prefixes)

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> PlanFile | None:
        if plan := self._plans.get(file_path):
            return self._create_plan_file(plan, parent)
        return None

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Directory):
            self._directory_collectors[collector.path] = collector
        elif isinstance(collector, PlanFile):
            self._uncollected_plans.pop(collector.path, None)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None]:
        # `pytest . --migo-plan build/plan.yaml` merges the plan into `.`, then ignores `build`.
        collectors = self._directory_collectors
        for path, plan in list(self._uncollected_plans.items()):
            parent = next((collectors[key] for key in path.parents if key in collectors), session)
            items.extend(session.genitems(self._create_plan_file(plan, parent)))
        return (yield)

    # pytest escapes non-ASCII characters in `ids`, so `-k réunion` would select nothing.
    @pytest.hookimpl(tryfirst=True)
    def pytest_make_parametrize_id(self, val: object, argname: str) -> str | None:
        if argname != _PARAMETER_NAME:
            return None
        _, name = cast(Task, val).item_name
        if not name.isprintable():
            name = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in name)
        encoding = sys.getfilesystemencoding()  # pytest puts the id into the environment
        return name.encode(encoding, "backslashreplace").decode(encoding)

    # pytest would create or execute a fixture definition for each argument of each item, which
    # takes a tenth of a run on saved transcripts. It skips the arguments that are already set.
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if isinstance(item, pytest.Function) and (task := get_task(item)) is not None:
            item.funcargs[_PARAMETER_NAME] = task

    # Disables pytest-timeout: one item can wait for all cases, which have their own timeouts.
    @pytest.hookimpl(optionalhook=True)
    def pytest_timeout_set_timer(self, item: pytest.Item) -> bool | None:
        return self.is_plan_item(item.nodeid) or None

    def _get_node_id(self, path: Path) -> str:
        # Outside the rootdir pytest's own ids are empty, and `--lf` must find the file by its id.
        root = self._config.rootpath
        return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()

    def _create_plan_file(self, plan: Plan, parent: pytest.Collector) -> PlanFile:
        return PlanFile.from_parent(
            parent,
            path=plan.path,
            nodeid=self._get_node_id(plan.path),
            module=self._create_module(plan),
        )

    def _create_module(self, plan: Plan) -> ModuleType:
        module = ModuleType(_MODULE_NAME)
        module.__file__ = str(plan.path)
        tasks_by_function = defaultdict(list)
        for task in self._iterate_tasks(plan):
            tasks_by_function[task.item_name[0]].append(task)
        for name, tasks in tasks_by_function.items():
            parametrize = pytest.mark.parametrize(_PARAMETER_NAME, tasks)
            setattr(module, name, pytest.mark.migo(parametrize(self._create_test_function(name))))
        return module

    def _iterate_tasks(self, plan: Plan) -> Iterator[Task]:
        execution_plan = self._task_runner.evaluator.execution_plan
        cases = self._shard_cases[plan.name] if self._shard else plan.cases
        for run in execution_plan.candidates:
            if run.plan == plan.name:
                yield from (CaseTask(run, case) for case in cases)
        if self._shard:
            yield ShardTask(self._shard, execution_plan.baselines.get(plan.name), cases)
        else:
            yield from (spec for spec in execution_plan.gates if spec.plan == plan.name)

    @cached_property
    def _shard_cases(self) -> dict[str, list[Case]]:
        return select_shard_cases(list(self._plans.values()), self._shard or (1, 1))

    def _create_test_function(self, name: str) -> Callable[..., None]:
        def run_task(migo_task: Task, request: pytest.FixtureRequest) -> None:
            outcome = self._task_runner.run_task(migo_task)
            if self._records_properties:
                properties = outcome.properties
                request.node.user_properties.extend(
                    pair for pair in properties if pair[1] is not None
                )
            if outcome.xfail:
                pytest.xfail(outcome.xfail)  # returns only under --runxfail
            if outcome.failure:
                pytest.fail(outcome.failure, pytrace=False)
            if outcome.skip is not None:
                pytest.skip(outcome.skip)

        run_task.__name__ = name
        run_task.__module__ = _MODULE_NAME  # required under `collect_imported_tests = false`
        run_task.__test__ = True  # type: ignore[attr-defined]
        return run_task
