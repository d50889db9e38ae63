"""Measures the recall and false positive rate of `migo audit` on corrupted references.

    MIGO_TEST_DATA=DIRECTORY python benchmarks/audit.py --model whisper-tiny

Only references are corrupted, so each model transcribes the audio once and later trials
use the cache.
"""

import argparse
import json
import os
import random
import time
from collections import Counter
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from pytest_migo.core.transcript import Transcript
from pytest_migo.diagnostics.reference_audit.suspects import find_suspect_references
from pytest_migo.evaluation.standalone import run_plans
from pytest_migo.plan.loader import load_plan
from pytest_migo.results.conversion import convert_to_case_result

DATASETS = (
    "librispeech-test-other",
    "librispeech-dev-clean",
    "common-voice-en",
    "voicebank-demand-noisy",
)
# Model-labelled imitations of the subtitles of real uploads.
KEYWORDS = (
    "funny cats|best pranks|top ten|minecraft|how to cook|travel vlog|car review|new song|viral"
    "|workout at home|makeup tutorial|free download|gaming|cute puppies|life hacks|unboxing"
    "|football highlights|easy recipes|breaking news|official trailer|challenge|reaction"
)
DESCRIPTIONS = (
    "In this video you can hear {}. Enjoy, and leave a comment below.",
    "Relaxing sound of {} for sleep and study, no talking.",
    "A short clip of {}, recorded near our house last summer.",
    "The camera slowly moves across the scene while {} goes on in the background.",
    "We found {} on our holiday and thought that you would like it too.",
)


class AuditMeasurement(NamedTuple):
    counts: Counter  # by (corruption kind or "clean", is flagged), summed over all seeds
    timed_case_count: int
    cpu_seconds: float  # to audit `timed_case_count` clean cases


def read_manifest_rows(speech_directory, *datasets):
    return [
        json.loads(line) | {"directory": directory}
        for directory in (speech_directory / dataset for dataset in datasets)
        for line in (directory / "manifest.jsonl").read_text(encoding="utf-8").splitlines()
    ]


def create_clean_plan(speech_directory, clip_count, recording_count):
    """Select clips round-robin, so that a smaller plan is a subset of a larger plan."""
    datasets = [read_manifest_rows(speech_directory, dataset) for dataset in DATASETS]
    shuffled_datasets = [random.Random(0).sample(rows, len(rows)) for rows in datasets]
    selected_rows = [row for rows in zip_longest(*shuffled_datasets) for row in rows if row][
        :clip_count
    ]
    selected_rows.sort(key=lambda row: (row["directory"], row["audio_filepath"]))
    long_rows = read_manifest_rows(
        speech_directory, "longform-moby-dick", "longform-librispeech-chapters"
    )
    selected_rows += sorted(long_rows, key=lambda row: row["duration"])[:recording_count]
    nonspeech_rows = read_manifest_rows(speech_directory, "nonspeech")
    selected_rows += [row for row in nonspeech_rows if row["kind"] == "noise"][::2]
    cases = []
    for row in selected_rows:
        audio = row["directory"] / row["audio_filepath"]
        subtitles = audio.with_suffix(".srt")
        case = {"id": audio.stem, "category": row["directory"].name, "audio": str(audio)}
        case |= {"text_file": str(subtitles)} if subtitles.exists() else {"text": row["text"]}
        cases.append(case | {"metadata": {"label": row.get("label", "")}})
    with TemporaryDirectory() as directory:
        (path := Path(directory, "audit.yaml")).write_text(json.dumps({"cases": cases}))
        return load_plan(path)


def corrupt_references(cases, foreign_texts, rng):
    """Return the modified cases, and the corruption kind by case key."""
    cases, clean_cases, corruptions = list(cases), list(cases), {}

    def sample_indices(count, is_eligible):
        indices = [
            index
            for index, case in enumerate(clean_cases)
            if case.key not in corruptions and is_eligible(index, case)
        ]
        return rng.sample(indices, min(count, len(indices)))

    def set_reference(index, kind, text, cues=()):
        cases[index] = replace(clean_cases[index], reference=Transcript(text, cues))
        corruptions[clean_cases[index].key] = kind

    def is_clip(index, case, min_word_count=1):
        return (
            index > 0
            and not case.reference.segments
            and len(case.reference_text.split()) >= min_word_count
        )

    def draw_keyword_list(word_count):
        terms = rng.choices(KEYWORDS.split("|"), k=max(4, word_count // 2))
        return rng.choice((", ", " ")).join(terms)

    for index in sample_indices(1, lambda _, case: case.reference.segments):
        lag = rng.choice((-1, 1)) * rng.uniform(5, 20)
        cues = tuple(
            cue._replace(start=cue.start + lag, end=cue.end + lag)
            for cue in clean_cases[index].reference.segments
        )
        set_reference(index, "shifted times", clean_cases[index].reference_text, cues)
    for index in sample_indices(1, lambda _, case: case.reference.segments):
        cues = clean_cases[index].reference.segments
        cues = cues[: round(len(cues) * rng.uniform(0.3, 0.7))]
        set_reference(index, "partial", "\n".join(cue.text for cue in cues), cues)
    for index in sample_indices(5, lambda _, case: not case.reference_text):
        label = clean_cases[index].metadata["label"]
        set_reference(index, "description", rng.choice(DESCRIPTIONS).format(label))
    for index in sample_indices(5, lambda _, case: case.reference_text):
        set_reference(
            index,
            "keyword stuffing",
            draw_keyword_list(len(clean_cases[index].reference_text.split())),
        )
    for index in sample_indices(5, lambda _, case: case.reference_text):
        texts = foreign_texts[rng.choice(sorted(foreign_texts))]
        count = len(clean_cases[index].reference_text.split()) // 15 + 1
        set_reference(index, "another language", " ".join(rng.choices(texts, k=count)))
    for index in sample_indices(4, lambda index, case: is_clip(index, case, 10)):
        words = clean_cases[index].reference_text.split()
        retained_count = round(len(words) * rng.uniform(0.3, 0.6))
        set_reference(
            index,
            "partial",
            " ".join(rng.choice((words[:retained_count], words[-retained_count:]))),
        )
    for index in sample_indices(2, lambda index, case: is_clip(index, case, 10)):
        words, previous_words = (
            clean_cases[index].reference_text.split(),
            clean_cases[index - 1].reference_text.split(),
        )
        midpoint = len(words) // 2
        set_reference(
            index, "shifted boundaries", " ".join(previous_words[-midpoint:] + words[:midpoint])
        )
    for index in sample_indices(3, is_clip):
        set_reference(index, "misaligned row", clean_cases[index - 1].reference_text)
    return tuple(cases), corruptions


def measure_audit(
    data_directory, models, *, clip_count, recording_count, seeds, cache, explain=False
):
    speech_directory, foreign_texts, counts = data_directory / "speech", {}, Counter()
    for row in read_manifest_rows(
        speech_directory, "common-voice-multilingual", "fleurs-multilingual"
    ):
        if row["language"] != "en":
            foreign_texts.setdefault(row["language"], []).append(row["text"])
    plan = create_clean_plan(speech_directory, clip_count, recording_count)
    for seed in seeds:
        cases, corruptions = corrupt_references(plan.cases, foreign_texts, random.Random(seed))
        runs = run_plans([replace(plan, cases=cases)], models, cache=cache).runs
        runs = [list(map(convert_to_case_result, run.cases)) for run in runs]
        if unscored_cases := [case for run in runs for case in run if case.status != "scored"]:
            raise SystemExit(unscored_cases[0].problem)
        findings = find_suspect_references(runs)
        for results in zip(*runs, strict=True):
            key = results[0].key
            counts[corruptions.get(key, "clean"), key in findings] += 1
            if explain and (key in findings) != (key in corruptions):
                texts = [results[0].reference_text, *(case.hypothesis_text for case in results)]
                print(
                    corruptions.get(key) or findings[key].text,
                    key[1],
                    [text[:110] for text in texts],
                )
    copies = [
        replace(case, id=f"{case.id}-{copy_index}")
        for copy_index in range(10_000 // len(cases) + 1)
        for case in runs[0]
        if case.key not in corruptions and not case.reference.segments
    ]
    start_time = time.process_time()
    find_suspect_references([copies])
    return AuditMeasurement(counts, len(copies), time.process_time() - start_time)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", action="append", required=True)
    parser.add_argument("--clips", type=int, default=200)
    parser.add_argument("--recordings", type=int, default=5)
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=200)
    parser.add_argument("--cache", type=Path, default=Path(".migo/cache"))
    parser.add_argument(
        "--explain", action="store_true", help="print each false negative and false positive"
    )
    options = parser.parse_args()
    counts, case_count, cpu_seconds = measure_audit(
        Path(os.environ["MIGO_TEST_DATA"]).resolve(),
        options.model,
        clip_count=options.clips,
        recording_count=options.recordings,
        seeds=range(options.first_seed, options.first_seed + options.trials),
        cache=options.cache,
        explain=options.explain,
    )
    for (kind, is_flagged), count in list(counts.items()):
        counts["all corrupted", is_flagged] += count * (kind != "clean")
    for kind in sorted({kind for kind, _ in counts}):
        flagged_count, total = counts[kind, True], counts[kind, True] + counts[kind, False]
        print(f"{kind:20} {flagged_count:5} of {total:5} flagged ({flagged_count / total:.1%})")
    print(f"{case_count:,} clean cases took {cpu_seconds:.3f} CPU seconds.")


if __name__ == "__main__":
    main()
