import json

import pytest

from pytest_migo.core.case import Case, get_default_case_id
from pytest_migo.core.transcript import Transcript


@pytest.fixture
def write_file(tmp_path):
    """Write text, bytes or a list of JSON Lines rows to a temporary file, and return its path."""

    def write_file(name, content=""):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def create_case(tmp_path):
    def create_case(audio_name, **fields):
        fields.setdefault("id", get_default_case_id(audio_name, fields.get("offset", 0)))
        fields.setdefault("audio", tmp_path / audio_name)
        reference = Transcript("reference")
        return Case(origin="plan:1", audio_name=audio_name, reference=reference, **fields)

    return create_case
