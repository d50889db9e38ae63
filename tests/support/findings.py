"""Runs the detectors on one reference and hypothesis."""

import json
from functools import cache

from pytest_migo.alignment.scorer import Scorer
from pytest_migo.core.transcript import Transcript
from pytest_migo.detectors.finding import FindingKind
from pytest_migo.detectors.finding_detector import FindingDetector
from pytest_migo.plan.plan import Lexicon, Rules

CHILDREN_LEXICON = Lexicon(level="children")


@cache
def _create_scorer_and_detector(normalizer, lexicon, keywords):
    scorer = Scorer(normalizer)
    return scorer, FindingDetector(Rules(lexicon=lexicon, keywords=keywords), scorer)


def analyze_pair(
    reference, hypothesis, *, normalizer="standard", lexicon=None, keywords=(), language="en"
):
    """Return the findings and keyword counts. `hypothesis` is a string or a Transcript."""
    scorer, detector = _create_scorer_and_detector(
        normalizer, lexicon or Lexicon(), tuple(keywords)
    )
    transcript = hypothesis if isinstance(hypothesis, Transcript) else Transcript(hypothesis)
    alignment = scorer.align_texts(
        reference=reference, hypothesis=transcript.text, language=language
    )
    return detector.analyze_case(
        reference=reference, transcript=transcript, alignment=alignment, language=language
    )


def list_findings(reference, hypothesis, **options):
    """Return the (kind, text) of each finding."""
    findings, _ = analyze_pair(reference, hypothesis, **options)
    return [(finding.kind, finding.text) for finding in findings]


def list_finding_kinds(reference, hypothesis, **options):
    return [kind for kind, _ in list_findings(reference, hypothesis, **options)]


def list_taboo_words(reference, hypothesis, **options):
    findings = list_findings(reference, hypothesis, **options)
    return [text for kind, text in findings if kind is FindingKind.TABOO]


def read_json_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
