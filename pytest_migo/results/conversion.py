"""Converts between `CaseResult`s and their stored records."""

from collections.abc import Sequence

from pytest_migo.alignment.counts import Counts
from pytest_migo.core.transcript import Transcript
from pytest_migo.metrics.aggregates import aggregate_metrics, sum_counts, summarize_distribution
from pytest_migo.metrics.case_result import AudioInfo, CaseResult
from pytest_migo.metrics.measurements import Ratio, safe_divide
from pytest_migo.metrics.wer import list_case_wers
from pytest_migo.results.schema import AggregateRecord, CaseRecord

_NO_TRANSCRIPT = Transcript("")


def convert_to_case_record(case: CaseResult) -> CaseRecord:
    audio, counts = case.audio, case.counts
    hypothesis = case.hypothesis or _NO_TRANSCRIPT
    cer = case.metrics.get("cer")
    return CaseRecord(
        id=case.id,
        category=case.category,
        condition=case.condition,
        position=case.index,
        status=case.status,
        problem=case.problem,
        xfail=case.xfail,
        reference=case.reference.text if case.reference else None,
        hypothesis=case.hypothesis.text if case.hypothesis else None,
        speaker=case.speaker,
        language=case.language,
        metadata=case.metadata,
        metrics=case.metrics,
        wer=counts.wer,
        errors=counts.errors,
        words=counts.words,
        substitutions=counts.substitutions,
        deletions=counts.deletions,
        insertions=counts.insertions,
        character_errors=cer.numerator if isinstance(cer, Ratio) else None,
        characters=cer.denominator if isinstance(cer, Ratio) else None,
        findings=case.findings,
        taboo_checked=case.is_taboo_checked,
        keywords=case.keywords,
        causes=case.causes,
        audio=audio.path,
        audio_name=audio.name,
        url=audio.url,
        audio_sha256=audio.sha256,
        offset=audio.offset,
        duration=audio.duration,
        channel=audio.channel,
        degradation=audio.degradation_digest,
        audio_seconds=audio.decoded_seconds,
        inference_seconds=case.inference_seconds,
        fresh=case.is_fresh,
        detected_language=hypothesis.language,
        confidence=hypothesis.confidence,
        segments=hypothesis.segments,
        cues=(case.reference or _NO_TRANSCRIPT).segments,
        alternatives=case.has_alternatives,
        normalized_reference=case.normalized_reference,
        edits=case.edits,
        reference_points=case.reference_points,
        reference_change=case.reference_change,
    )


def convert_to_case_result(record: CaseRecord) -> CaseResult:
    hypothesis = None
    if record.hypothesis is not None:
        hypothesis = Transcript(
            record.hypothesis, record.segments, record.detected_language, record.confidence
        )
    return CaseResult(
        id=record.id,
        category=record.category,
        condition=record.condition,
        index=record.position,
        speaker=record.speaker,
        language=record.language,
        metadata=record.metadata,
        audio=AudioInfo(
            path=record.audio,
            name=record.audio_name,
            url=record.url,
            offset=record.offset,
            duration=record.duration,
            channel=record.channel,
            degradation_digest=record.degradation,
            sha256=record.audio_sha256,
            decoded_seconds=record.audio_seconds,
        ),
        reference=None if record.reference is None else Transcript(record.reference, record.cues),
        has_alternatives=record.alternatives,
        status=record.status,
        problem=record.problem,
        xfail=record.xfail,
        hypothesis=hypothesis,
        inference_seconds=record.inference_seconds,
        is_fresh=record.fresh,
        counts=Counts(
            words=record.words,
            substitutions=record.substitutions,
            deletions=record.deletions,
            insertions=record.insertions,
        ),
        normalized_reference=record.normalized_reference,
        edits=record.edits,
        findings=record.findings,
        is_taboo_checked=record.taboo_checked,
        keywords=record.keywords,
        metrics=record.metrics,
        causes=record.causes,
        reference_points=record.reference_points,
        reference_change=record.reference_change,
    )


def create_aggregate_record(cases: Sequence[CaseResult]) -> AggregateRecord:
    scored_cases = [case for case in cases if case.status == "scored"]
    counts, metrics = sum_counts(scored_cases), aggregate_metrics(cases)
    incorrect_count = sum(case.counts.errors > 0 for case in scored_cases)
    return AggregateRecord(
        metrics=metrics,
        wer=counts.wer,
        errors=counts.errors,
        words=counts.words,
        substitutions=counts.substitutions,
        deletions=counts.deletions,
        insertions=counts.insertions,
        cases=len(cases),
        scored=len(scored_cases),
        mer=counts.mer,
        wil=counts.wil,
        wip=counts.wip,
        word_accuracy=counts.word_accuracy,
        sentence_error_rate=safe_divide(incorrect_count, len(scored_cases)),
        case_wer=summarize_distribution(list_case_wers(scored_cases)),
        audio_seconds=sum(case.audio.decoded_seconds or 0 for case in scored_cases) or None,
        cer=metrics.get("cer"),
        taboo=int(metrics.get("taboo", 0)),
        hallucinations=int(metrics.get("hallucinations", 0)),
        keyword_recall=metrics.get("keyword_recall"),
        keyword_precision=metrics.get("keyword_precision"),
        language_accuracy=metrics.get("language_accuracy"),
        rtfx=safe_divide(1, metrics.get("rtf", 0)),
    )
