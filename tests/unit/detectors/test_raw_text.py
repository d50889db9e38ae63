import pytest

from pytest_migo.alignment.scorer import Scorer
from pytest_migo.detectors.raw_text import RawText


@pytest.mark.parametrize(
    ("language", "text"), [("zh", "今天天气"), ("th", "กขคง"), ("bo", "ཀཁགང"), ("ja", "ｱｲｳｴ")]
)
def test_word_count_in_unspaced_script_matches_scorer(language, text):
    assert len(RawText(text).words) == len(Scorer("standard").normalize_words(text, language)) == 4
