"""Scores cases with the product's `CaseScorer`."""

from pytest_migo.core.case import Case
from pytest_migo.evaluation.case_scoring import CaseScorer, create_unscored_result
from pytest_migo.plan.plan import Rules
from pytest_migo.transcription.transcript import Transcript, Transcription

REFERENCES = [
    "The train to the coast leaves at noon and it is never on time in the winter.",
    "She put the kettle on and went to look for the letter that had come that day.",
    "We were told that the bridge would be closed for the rest of the week.",
    "He did not know what to say when they asked him about the missing key.",
    "A light was burning in the kitchen but there was nobody at the table.",
    "If you want to see the garden you will have to come back in the morning.",
]
WORDS_PER_SECOND = 3
DEFAULT_SCORER = CaseScorer(Rules())  # shared, since building the lexicon is slow


def score_case(
    case_id, reference, hypothesis, *, seconds=None, segments=(), cues=(), rules=None, **fields
):
    case = Case(
        id=str(case_id),
        origin="",
        category="talks",
        reference=Transcript(reference, cues),
        **{"language": "en"} | fields,
    )
    transcript = Transcript(hypothesis, segments)
    transcription = Transcription(transcript=transcript, audio_seconds=seconds)
    scorer = CaseScorer(rules) if rules else DEFAULT_SCORER
    return scorer.score_case(create_unscored_result(case, 0), transcription)


def create_correct_cases():
    return [
        score_case(index, text, text, seconds=len(text.split()) / WORDS_PER_SECOND)
        for index, text in enumerate(REFERENCES)
    ]
