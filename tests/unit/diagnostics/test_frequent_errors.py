import pytest

from pytest_migo.alignment.scorer import Scorer
from pytest_migo.diagnostics.frequent_errors import count_frequent_errors
from tests.support.paired_cases import align_case


def convert_to_tuples(errors):
    return [(error.reference, error.hypothesis, error.count) for error in errors]


def test_errors_are_ranked_by_kind():
    cases = [
        align_case(reference="the cat sat on the mat", hypothesis="a cat sat on a hat"),
        align_case(reference="big dogs bark loudly", hypothesis="dogs bark loudly now"),
    ]
    errors = count_frequent_errors(cases)
    assert convert_to_tuples(errors.substitutions) == [("the", "a", 2), ("mat", "hat", 1)]
    assert convert_to_tuples(errors.deletions) == [("big", "", 1)]
    assert convert_to_tuples(errors.insertions) == [("", "now", 1)]
    assert convert_to_tuples(count_frequent_errors(cases, limit=1).substitutions) == [
        ("the", "a", 2)
    ]


@pytest.mark.parametrize(
    "options", [{}, {"keep_hesitations": True}, {"normalizer": "whisper"}, {"normalizer": "none"}]
)
def test_filler_confusions_are_counted_separately_under_any_normalizer(options):
    texts = [
        ("Well, uh, I think so.", "well uh-huh I think so"),
        ("Mm-hmm.", "Um"),
        ("Right. Uh-huh. Go on.", "right uh go on"),
        ("Yes, mm-hmm, I see.", "yes mhm I see"),
        ("So, um, we left.", "so uh we left"),
        ("Uh, uh-huh, fine.", "uh uh-huh fine"),
    ]
    scorer = Scorer(**options)
    cases = [
        align_case(reference=reference, hypothesis=hypothesis, scorer=scorer)
        for reference, hypothesis in texts
    ]
    errors = count_frequent_errors(cases)
    expected = [("mm-hmm", "um", 1), ("uh", "uh-huh", 1), ("uh-huh", "uh", 1)]
    assert convert_to_tuples(errors.hesitations) == expected
    assert not set(convert_to_tuples(errors.substitutions)) & set(expected)


def test_german_word_is_not_counted_as_hesitation():
    case = align_case(reference="ja mhm kommt", hypothesis="ja er kommt", language="de")
    assert count_frequent_errors([case]).hesitations == ()
