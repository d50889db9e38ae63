"""Finds the plan's keywords that occur in no reference, which are probably misspelled."""

from collections.abc import Sequence

from pytest_migo.alignment.scorer import Scorer
from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.plan.plan import Rules


def find_unused_keywords(rules: Rules, cases: Sequence[CaseResult]) -> tuple[str, ...]:
    """Return no keywords if any case has an error, since its reference was not searched."""
    if not rules.keywords or any(case.status == "error" for case in cases):
        return ()
    used_keywords = {
        term for case in cases for term, count in case.keywords.items() if count.reference_count
    }
    unused_keywords = [term for term in dict.fromkeys(rules.keywords) if term not in used_keywords]
    if not unused_keywords:
        return ()
    # Keywords that normalize to the same words are counted under the first. A custom normalizer
    # is not imported for this, since `migo merge` runs no code that a results file names.
    scorer = Scorer(
        "standard" if ":" in rules.normalizer else rules.normalizer,
        spellings=rules.spellings,
        keep_hesitations=rules.keep_hesitations,
    )
    for language in {case.language or case.detected_language for case in cases if case.keywords}:
        used_words = {tuple(scorer.normalize_words(term, language)) for term in used_keywords}
        unused_keywords = [
            term
            for term in unused_keywords
            if tuple(scorer.normalize_words(term, language)) not in used_words
        ]
    return tuple(unused_keywords)
