"""Extras whose packages have no build for the latest Python versions."""

import pytest

from pytest_migo.core.errors import get_required_python


@pytest.mark.skipif(not get_required_python("ray"), reason="this Python supports Ray")
def test_ray_on_unsupported_python_reports_required_version(project):
    project.write_plan(cases=[project.create_case("a")])
    result = project.run_gate("--migo-model=python:fake:candidate", "--migo-ray=127.0.0.1:1")
    assert result.code == 4
    assert result.output.count("needs Python 3.14") == 1
