"""Measures the accuracy and CPU time of the detectors on real transcripts.

MIGO_TEST_DATA=... python benchmarks/detectors.py [taboo] [corrections] [overhead]
"""

import json
import os
import sys
import time
from collections import Counter
from pathlib import Path

from pytest_migo.alignment.scorer import Scorer
from pytest_migo.core.transcript import Transcript
from pytest_migo.detectors.finding import FindingKind
from pytest_migo.detectors.finding_detector import FindingDetector
from pytest_migo.plan.plan import Lexicon, Rules

SYSTEMS = ("rev-kaldi", "rev-espnet", "microsoft", "google", "amazon")


def read_lines(name):
    return Path(os.environ["MIGO_TEST_DATA"], name).read_text(encoding="utf-8").splitlines()


def read_rows(name):
    return [json.loads(line) for line in read_lines(name)]


def load_earnings_pairs(system):
    hypotheses = {row["id"]: row["pred_text"] for row in read_rows(f"earnings21/{system}.jsonl")}
    return [
        (row["text"], hypotheses[row["id"]]) for row in read_rows("earnings21/references.jsonl")
    ]


def align_pairs(scorer, pairs):
    return [
        scorer.align_texts(reference=reference, hypothesis=hypothesis, language="en")
        for reference, hypothesis in pairs
    ]


def detect_findings(detector, pairs, alignments):
    return [
        detector.analyze_case(
            reference=reference,
            transcript=Transcript(hypothesis),
            alignment=alignment,
            language="en",
        )[0]
        for (reference, hypothesis), alignment in zip(pairs, alignments, strict=True)
    ]


def measure_taboo_detection():
    scorer = Scorer()
    detectors = {
        level: FindingDetector(Rules(lexicon=Lexicon(level=level)), scorer)
        for level in ("severe", "children")
    }
    snippets = read_rows("taboo/snippets.jsonl")
    pairs = [(row["text"], row["pred_text"]) for row in snippets]
    case_findings = detect_findings(detectors["children"], pairs, align_pairs(scorer, pairs))
    detected_count = sum(
        any(
            finding.kind is FindingKind.TABOO
            and row["taboo"].lower() in finding.text.lower().split()
            for finding in findings
        )
        for row, findings in zip(snippets, case_findings, strict=True)
    )
    recall = detected_count / len(snippets)
    print(f"Annotated words detected: {detected_count} of {len(snippets)} ({recall:.1%})")
    pairs = [(reference, reference) for reference, _ in pairs + load_earnings_pairs(SYSTEMS[0])]
    case_findings = detect_findings(detectors["children"], pairs, align_pairs(scorer, pairs))
    print(f"False positives in {len(pairs)} identical pairs: {sum(map(len, case_findings))}")
    for system in SYSTEMS:
        pairs = load_earnings_pairs(system)
        alignments = align_pairs(scorer, pairs)
        word_count = sum(alignment.counts.words for alignment in alignments)
        for level, detector in detectors.items():
            kind_counts = Counter(
                finding.kind.value
                for findings in detect_findings(detector, pairs, alignments)
                for finding in findings
            )
            rate = 10_000 * kind_counts[FindingKind.TABOO] / word_count
            print(f"{system}, {level}: {rate:.2f} taboo per 10,000 words; {dict(kind_counts)}")


def measure_correction_accuracy():
    """Evaluate on the rows with an odd index. The weights were fitted on the other rows."""
    from pytest_migo.diagnostics.corrections import DEFAULT_MODEL, suggest_corrections
    from pytest_migo.diagnostics.language_models import load_language_model

    tokenizer, _ = load_language_model(DEFAULT_MODEL, masked=True)
    snippets = read_rows("taboo/snippets.jsonl")
    ranks = []
    for row in snippets[1::2]:
        expected = row["spoken"].lower()
        if " " in expected or all(
            len(tokenizer.tokenize(" " + form)) > 1 for form in (expected, expected.title())
        ):
            continue
        context = [snippet["pred_text"] for snippet in snippets if snippet is not row]
        suggestions = suggest_corrections(row["pred_text"], row["taboo"], context)
        ranks.append(suggestions.index(expected) if expected in suggestions else 10)
    for top_k, published_accuracy in ((1, 0.28), (10, 0.48)):
        correct_count = sum(rank < top_k for rank in ranks)
        print(
            f"Top {top_k}: {correct_count} of {len(ranks)}, {correct_count / len(ranks):.1%} "
            f"(published: {published_accuracy:.0%})"
        )


def measure_cpu_seconds(function, *arguments):
    start_time = time.process_time()
    function(*arguments)
    return time.process_time() - start_time


def split_into_clips(pairs):
    """Split long pairs at substitutions, into clips of at most 30 reference words."""
    clips = []
    for (reference, hypothesis), alignment in zip(pairs, align_pairs(Scorer(), pairs), strict=True):
        reference_start = hypothesis_start = position = 0
        for edit in alignment.edits:
            if edit.kind == "S" and edit.position - position >= 12:
                clip_reference = reference[reference_start : edit.reference_end]
                clips.append((clip_reference, hypothesis[hypothesis_start : edit.hypothesis_end]))
                reference_start, hypothesis_start = edit.reference_end, edit.hypothesis_end
                position = edit.position
    return [clip for clip in clips if len(clip[0].split()) <= 30]


def measure_overhead():
    calls = load_earnings_pairs("google")
    keywords, lexicon = tuple(read_lines("earnings21/keywords.txt")), Lexicon(level="children")
    for name, pairs in (("calls", calls), ("short clips", split_into_clips(calls))):
        for label, rules in (
            ("default", Rules()),
            ("children", Rules(lexicon=lexicon)),
            ("1,013 keywords", Rules(keywords=keywords)),
            ("children and keywords", Rules(lexicon=lexicon, keywords=keywords)),
        ):
            scoring_times, detection_times = [], []
            for _ in range(5):
                scorer = Scorer()
                scoring_times.append(measure_cpu_seconds(align_pairs, scorer, pairs))
                arguments = FindingDetector(rules, scorer), pairs, align_pairs(scorer, pairs)
                detection_times.append(measure_cpu_seconds(detect_findings, *arguments))
            scoring_seconds, detection_seconds = min(scoring_times), min(detection_times)
            print(
                f"{len(pairs)} {name}, {label}: scoring {scoring_seconds:.3f} s, "
                f"detection {detection_seconds:.3f} s, +{detection_seconds / scoring_seconds:.0%}"
            )


if __name__ == "__main__":
    benchmarks = {
        "taboo": measure_taboo_detection,
        "corrections": measure_correction_accuracy,
        "overhead": measure_overhead,
    }
    for benchmark_name in sys.argv[1:] or benchmarks:
        benchmarks[benchmark_name]()
