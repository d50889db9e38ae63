import pytest

from pytest_migo.transcription.backends.toolkit_options import (
    ToolkitOptions,
    read_model_card_languages,
    resolve_languages,
)


@pytest.mark.parametrize(
    ("model_card", "expected"),
    [
        ("---\nlanguage: no\n---\n", {"no"}),
        ("---\r\nlanguage:\r\n- en-US\r\n- jp\r\n---\r\n", {"en", "ja"}),
        ("---\nlanguage: [en, multilingual]\n---\n", None),
        ("---\nlanguage: eng\n---\n", {"en"}),
        ("---\nlanguage: mul\n---\n", None),
        ("---\nlanguage: [\n---\n", None),
        ("language: en\n", None),
    ],
)
def test_model_card_languages_are_used_only_if_unambiguous(tmp_path, model_card, expected):
    (tmp_path / "README.md").write_bytes(model_card.encode())
    assert resolve_languages(ToolkitOptions(), read_model_card_languages(tmp_path)) == expected


@pytest.mark.parametrize("option_value", ["pl, de-AT", ["pl", "de"]])
def test_languages_option_overrides_declared_languages(option_value):
    assert resolve_languages(ToolkitOptions(languages=option_value), ["en"]) == {"pl", "de"}
