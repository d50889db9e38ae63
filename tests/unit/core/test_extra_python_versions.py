"""`create_missing_extra_error` must match the environment markers in pyproject.toml."""

import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from pytest_migo.core.errors import create_missing_extra_error
from tests.support.paths import REPOSITORY_ROOT

PYPROJECT = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text("utf-8"))
EXTRAS = PYPROJECT["project"]["optional-dependencies"]


@pytest.mark.parametrize("extra", EXTRAS)
@pytest.mark.parametrize("minor_version", [13, 14, 15, 16])
def test_error_names_python_version_only_if_markers_exclude_extra(
    extra, minor_version, monkeypatch
):
    markers = [Requirement(line).marker for line in EXTRAS[extra]]
    # An extra whose toolkit is excluded still installs uv, which creates an environment for it.
    is_supported = any(
        marker is None or marker.evaluate({"python_version": f"3.{minor_version}"})
        for marker in markers
    )
    with monkeypatch.context() as patch:
        patch.setattr(sys, "version_info", (3, minor_version, 1))
        message = str(create_missing_extra_error("the feature", extra))
    assert f"pytest-migo[{extra}]" in message
    assert ("needs Python" not in message) == is_supported
