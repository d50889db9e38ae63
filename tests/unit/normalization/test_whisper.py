import importlib.util
import json
import sys
from pathlib import Path

import pytest

from pytest_migo import score
from pytest_migo.alignment.scorer import Scorer

TEST_DIRECTORY = Path(__file__).parent


@pytest.fixture(scope="module")
def openai_normalizers():
    """OpenAI's normalizers, loaded without their parent package to avoid importing torch."""
    package = importlib.util.find_spec("whisper")
    if package is None:
        pytest.skip("openai-whisper is not installed")
    path = Path(package.origin).parent / "normalizers" / "__init__.py"
    spec = importlib.util.spec_from_file_location("openai_normalizers", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="module")
def scorer():
    return Scorer("whisper")


def test_words_match_openai_normalizers(openai_normalizers, scorer):
    texts = (TEST_DIRECTORY / "pairs.txt").read_text("utf-8").splitlines()
    texts.append("kinda sorta dunno, 'cause the cause is archaeology")
    english_normalizer = openai_normalizers.EnglishTextNormalizer()
    texts.append(" ".join(english_normalizer.standardize_spellings.mapping))
    basic_normalizers = {
        "de": openai_normalizers.BasicTextNormalizer(),
        "zh": openai_normalizers.BasicTextNormalizer(split_letters=True),
    }
    for language, normalizer in {"en-US": english_normalizer, **basic_normalizers}.items():
        for text in texts:
            assert scorer.normalize_words(text, language) == normalizer(text).split()


def test_error_counts_match_recorded_openai_counts():
    for line in (TEST_DIRECTORY / "reported_faults.jsonl").read_text("utf-8").splitlines():
        case = json.loads(line)
        if case["whisper_errors"] != "crash":
            texts = {key: case[key] for key in ("reference", "hypothesis", "language")}
            assert score(**texts, normalizer="whisper").errors == case["whisper_errors"], case


@pytest.mark.parametrize("digits", ["9" * 5000, "1," * 5000, "$" + "9" * 5000 + ".5"])
def test_overlong_number_is_one_insertion(digits):
    assert score(reference="go", hypothesis=f"go {digits}", normalizer="whisper").errors == 1
