import pytest

from pytest_migo import score
from pytest_migo.alignment.scorer import Scorer
from pytest_migo.core.errors import CaseError, UsageError


@pytest.fixture
def custom_module(tmp_path, monkeypatch):
    (tmp_path / "custom_normalizers.py").write_text(
        "calls = []\n"
        "def convert_to_uppercase(text):\n    calls.append(text)\n"
        "    return text.upper().replace(',', '')\n"
        "def prepend_language(text, language):\n    return f'{language} {text}'\n"
        "def raise_key_error(text):\n    raise KeyError('table')\n"
        "def split_words(text):\n    return text.split()\n"
        "def require_table(text, table):\n    return text\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    return __import__("custom_normalizers")


def test_custom_normalizer_edits_have_raw_text_offsets(custom_module):
    result = score(
        reference="a, red b",
        hypothesis="A tan b",
        normalizer="custom_normalizers:convert_to_uppercase",
    )
    assert result.edits == (("S", 1, "RED", "TAN", 3, 6, 2, 5),)


def test_custom_normalizer_receives_language_parameter(custom_module):
    assert Scorer("custom_normalizers:prepend_language").normalize_words("x", "de") == ["de", "x"]


def test_normalized_reference_is_cached(custom_module):
    scorer = Scorer("custom_normalizers:convert_to_uppercase")
    for hypothesis in ("one", "two"):
        scorer.align_texts(reference="the same", hypothesis=hypothesis, language="en")
    assert custom_module.calls.count("the same") == 1


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("wisper", "'wisper'.*'whisper'"),
        ("no_such_module:clean", "no_such_module.*ModuleNotFoundError"),
        ("custom_normalizers:missing_function", "missing_function.*AttributeError"),
        ("custom_normalizers:calls", "calls.*callable"),
        ("custom_normalizers:require_table", "require_table.*`text`"),
    ],
)
def test_invalid_normalizer_raises_usage_error(custom_module, name, message):
    with pytest.raises(UsageError, match=message):
        Scorer(name)


@pytest.mark.parametrize(
    ("name", "message"), [("raise_key_error", "KeyError"), ("split_words", "split_words.*list")]
)
def test_normalizer_failure_raises_case_error(custom_module, name, message):
    with pytest.raises(CaseError, match=message):
        score(reference="a", hypothesis="a", normalizer=f"custom_normalizers:{name}")
