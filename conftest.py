import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The directory of real speech and transcripts, which is not part of the repository."""
    directory = os.environ.get("MIGO_TEST_DATA")
    if not directory:
        pytest.skip("set MIGO_TEST_DATA to the directory of real test data")
    return (Path(__file__).parent / directory).resolve()


@pytest.fixture
def project(tmp_path):
    from tests.support.project import Project

    (tmp_path / "project").mkdir()
    return Project(tmp_path / "project")
