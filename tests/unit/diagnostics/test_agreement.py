from pytest_migo.diagnostics.agreement import compute_mutual_agreement


def test_agreement_is_fraction_of_words_with_equal_counts():
    assert (
        compute_mutual_agreement(["The cat, the dog.", "Don't"], ["the cat don’t", "a dog"])
        == 3 / 5
    )
    assert compute_mutual_agreement(["a"], []) == 0
    assert compute_mutual_agreement([], ["..."]) is None
