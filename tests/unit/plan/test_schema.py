import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_migo.core.rates import parse_rate
from pytest_migo.plan.schema import PlanFile
from tests.support.paths import REPOSITORY_ROOT


def test_published_json_schema_is_current_and_accepts_examples():
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads((REPOSITORY_ROOT / "docs/plan.schema.json").read_text())
    assert schema["properties"].keys() == PlanFile.model_json_schema()["properties"].keys()
    assert schema["$defs"].keys() == PlanFile.model_json_schema()["$defs"].keys()
    examples = list(REPOSITORY_ROOT.glob("example_suites/*/plan.yaml"))
    assert examples
    for path in examples:
        jsonschema.validate(yaml.safe_load(path.read_text(encoding="utf-8")), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"thresholds": {"wer": 15}}, schema)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 100_000))
def test_percentage_equals_ratio_of_counts_exactly(error_count):
    assert parse_rate(f"{error_count // 100}.{error_count % 100:02}%") == error_count / 10_000
