"""Times scoring on Earnings-21 end to end, against a script with Whisper's normalizer and jiwer.

    MIGO_TEST_DATA=DIRECTORY python benchmarks/scoring.py

The jiwer script requires openai-whisper. It imports only the normalizers, so that its time excludes
the import of torch.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

JIWER_SCRIPT = """
import json, sys
import jiwer
sys.path.append(sys.argv[1])
from normalizers import EnglishTextNormalizer

normalize = EnglishTextNormalizer()

def read_texts(path, key):
    with open(path, encoding="utf-8") as lines:
        return {row["id"]: normalize(row[key]) for row in map(json.loads, lines)}

references = read_texts(sys.argv[2], "text")
for path in sys.argv[3:]:
    transcripts = read_texts(path, "pred_text")
    print(jiwer.wer(list(references.values()), [transcripts[call_id] for call_id in references]))
"""
MIGO_COMMAND = [sys.executable, "-c", "from pytest_migo.cli import main; main()"]
LONG_TEXT_WORDS = 100_000


class ResourceUsage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure_process(
    command: list[str | Path], allowed_exit_codes: tuple[int, ...] = (0,)
) -> ResourceUsage:
    """Run `command` in an empty directory, so that it has no cache."""
    with TemporaryDirectory() as directory:
        log_path = Path(directory, "output.txt")
        with log_path.open("wb") as output:
            start_time = time.perf_counter()
            process = subprocess.Popen(command, cwd=directory, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start_time
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in allowed_exit_codes or "Traceback" in log_path.read_text():
            sys.exit(log_path.read_text())
    kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return ResourceUsage(seconds, usage.ru_utime + usage.ru_stime, kilobytes / 1024)


def compare_with_jiwer(
    title: str, command: list[str | Path], jiwer_command: list[str | Path], repeat_count: int
) -> None:
    # Exit code 1 is a failed gate, which is still a complete run.
    runs = [
        (measure_process(command, allowed_exit_codes=(0, 1)), measure_process(jiwer_command))
        for _ in range(repeat_count)
    ]
    migo_usage, jiwer_usage = (min(usages) for usages in zip(*runs, strict=True))
    print(
        f"{title}: {migo_usage.seconds:.2f} s against {jiwer_usage.seconds:.2f} s, "
        f"{jiwer_usage.seconds / migo_usage.seconds:.1f} times as fast "
        f"(CPU {migo_usage.cpu_seconds:.2f} s against {jiwer_usage.cpu_seconds:.2f} s, "
        f"{jiwer_usage.cpu_seconds / migo_usage.cpu_seconds:.1f} times)"
    )


def read_texts(path: Path, key: str) -> dict[str, str]:
    return {row["id"]: row[key] for row in map(json.loads, path.read_text("utf-8").splitlines())}


def measure_long_text(references: Path, transcripts: Path, directory: Path) -> None:
    reference_texts, hypothesis_texts = (
        read_texts(references, "text"),
        read_texts(transcripts, "pred_text"),
    )
    call_ids, word_count = [], 0
    for call_id, text in reference_texts.items():
        if word_count < LONG_TEXT_WORDS:
            call_ids.append(call_id)
            word_count += len(text.split())
    paths = directory / "reference.txt", directory / "transcript.txt"
    for path, texts in zip(paths, (reference_texts, hypothesis_texts), strict=True):
        path.write_text(" ".join(texts[call_id] for call_id in call_ids), "utf-8")
    usage = measure_process([*MIGO_COMMAND, "score", *paths])
    print(f"One text of {word_count:,} words: {usage.seconds:.2f} s, {usage.megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--system", default="amazon")
    parser.add_argument("--baseline", default="rev-kaldi")
    parser.add_argument(
        "--repeats", type=int, default=3, help="the number of runs; the minimum time is reported"
    )
    options = parser.parse_args()
    whisper = importlib.util.find_spec("whisper")
    if whisper is None or "MIGO_TEST_DATA" not in os.environ:
        sys.exit("Install openai-whisper, and set MIGO_TEST_DATA to the directory of test data.")
    data_directory = Path(os.environ["MIGO_TEST_DATA"]).resolve() / "earnings21"
    references, system, baseline = (
        data_directory / f"{name}.jsonl"
        for name in ("references", options.system, options.baseline)
    )
    jiwer_command = [
        sys.executable,
        "-c",
        JIWER_SCRIPT,
        Path(whisper.origin).parent,
        references,
        system,
    ]

    compare_with_jiwer(
        "migo score, one system",
        [*MIGO_COMMAND, "score", references, system],
        jiwer_command,
        options.repeats,
    )
    with TemporaryDirectory() as directory:
        measure_long_text(references, system, Path(directory))
        plan = Path(directory, "plan.yaml")
        plan.write_text(json.dumps({"cases": [{"manifest": str(references)}]}))
        pytest_command = [
            sys.executable,
            "-m",
            "pytest",
            "-p",
            "no:cacheprovider",
            f"--migo-plan={plan}",
        ]
        pytest_command += [
            f"--migo-model=transcripts:{system}",
            f"--migo-baseline=transcripts:{baseline}",
        ]
        compare_with_jiwer(
            "pytest, two systems", pytest_command, [*jiwer_command, baseline], options.repeats
        )


if __name__ == "__main__":
    main()
