"""Identifies the plans, commit and versions from which results were produced."""

import os
import platform
import subprocess
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from pydantic_core import to_json

from pytest_migo import __version__
from pytest_migo.audio.degrade import hash_degradation
from pytest_migo.core.case import Case
from pytest_migo.plan.plan import Plan
from pytest_migo.results.schema import PlanRecord, Provenance
from pytest_migo.support.hashing import hash_bytes

_GIT_TIMEOUT_SECONDS = 10


def create_plan_record(plan: Plan) -> PlanRecord:
    conditions = {name: hash_degradation(value) for name, value in plan.conditions.items()}
    content = to_json([plan.rules, conditions]) + "".join(map(_serialize_case, plan.cases)).encode()
    return PlanRecord(
        name=plan.name,
        digest=hash_bytes(content),
        sizes=dict(Counter(case.group for case in plan.cases)),
        rules=plan.rules,
        snr={name: value.snr for name, value in plan.conditions.items() if value.snr is not None},
    )


def _serialize_case(case: Case) -> str:
    """Stored digests depend on this text. It omits the plan's path, which differs by machine."""
    remote = case.remote and f"Remote(kind={case.remote.kind!a}, address={case.remote.address!a})"
    audio = f"({case.audio_name!a}, {remote}, {case.offset!a}, {case.duration!a}, {case.channel!a})"
    text = (case.reference_text, case.alternatives, case.language, case.detect_language)
    xfail = f", {case.xfail!a}" if case.xfail else ""
    return f"({tuple(case.key)!a}, {audio}, {text!a}, {case.speaker!a}, {case.skip!a}{xfail})"


def hash_path_names(path: Path) -> list[str]:
    """Digests of the absolute and the relative path, which do not reveal a `${VAR}`'s value."""
    names = [os.path.realpath(path)]
    with suppress(ValueError):  # another Windows drive
        names.append(os.path.relpath(names[0]))
    return [hash_bytes(os.fsencode(name))[:16] for name in names]


def create_provenance(run_id: str, directory: Path, baselines: Mapping[str, str]) -> Provenance:
    return Provenance(
        baselines=baselines,
        run_id=run_id,
        time=datetime.now(UTC).isoformat(timespec="seconds"),
        commit=_get_git_commit(directory),
        versions={"pytest-migo": __version__, "python": platform.python_version()}
        | {name: version(name) for name in ("jiwer", "pytest")},
    )


def _get_git_commit(directory: Path) -> str | None:
    try:
        process = subprocess.run(
            ["git", "rev-parse", "HEAD"],
            cwd=directory,
            capture_output=True,
            text=True,
            timeout=_GIT_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return process.stdout.strip() if process.returncode == 0 else None
