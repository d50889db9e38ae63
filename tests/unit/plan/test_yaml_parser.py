import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_migo.core.errors import UsageError
from pytest_migo.plan.yaml_parser import parse_yaml

SCALARS = st.text(st.characters(exclude_categories=["Cs"]), max_size=8).filter(
    lambda text: text != "<<"
)
TREES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(SCALARS, inner), max_leaves=12
)


@settings(derandomize=True, deadline=None)
@given(TREES, st.booleans())
def test_pyyaml_output_round_trips(tree, is_flow_style):
    assert parse_yaml(yaml.safe_dump(tree, default_flow_style=is_flow_style), "f") == tree


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("ab:-[]{},&*!|>'\"#%? \n<", max_size=30))
def test_arbitrary_text_raises_only_usage_error(text):
    try:
        parse_yaml(text, "f")
    except UsageError as error:
        assert str(error).startswith("f")


@pytest.mark.parametrize("template", ["{}", "[[{}]]", "{{? {} : x}}"])
def test_aliased_characters_are_limited(template):
    document = "a: &a " + template.format("x" * 1_000_000) + "\nb: [%s]"
    assert len(parse_yaml(document % ("*a," * 30), "f")["b"]) == 30
    with pytest.raises(UsageError, match="f:2: aliases may repeat at most 32,000,000 characters"):
        parse_yaml(document % ("*a," * 5000), "f")
