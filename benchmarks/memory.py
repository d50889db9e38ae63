"""Measures the peak memory of a pytest run on ten minutes of audio and on two hours.

    python benchmarks/memory.py whisper-tiny speech.flac

The audio file is repeated to each length. Memory is the summed proportional set size of pytest
and its descendants, sampled every 50 ms, so this requires Linux. The exit code is 1 if the long
recording uses 1 GB more than the short recording.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import wave
from contextlib import suppress
from pathlib import Path

from pytest_migo.audio.decode import SAMPLE_RATE, decode_audio

MAX_GROWTH_BYTES = 10**9


def write_repeated_audio(source: Path, path: Path, minutes: float) -> None:
    block = (decode_audio(source).clip(-1, 1) * 32767).astype("<i2")
    sample_count = round(minutes * 60 * SAMPLE_RATE)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, sample_count, "NONE", ""))
        for start in range(0, sample_count, len(block)):
            file.writeframesraw(block[: sample_count - start].tobytes())


def get_process_tree_bytes(process_id: int | str) -> int:
    total_bytes = 0
    with suppress(OSError):  # A process can exit during the read.
        for line in Path(f"/proc/{process_id}/smaps_rollup").read_text().splitlines():
            if line.startswith("Pss:"):
                total_bytes += int(line.split()[1]) * 1024
        for children in Path(f"/proc/{process_id}/task").glob("*/children"):
            total_bytes += sum(map(get_process_tree_bytes, children.read_text().split()))
    return total_bytes


def measure_peak_memory(spec: str, source: Path, minutes: float) -> tuple[int, int]:
    """Return the peak memory of a run in bytes, and the word count of its transcript."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        write_repeated_audio(source, directory / "audio.wav", minutes)
        # With a one-word reference, scoring is cheap and any hypothesis passes the threshold.
        plan = {"thresholds": {"wer": "99999999%"}, "cases": [{"audio": "audio.wav", "text": "a"}]}
        (directory / "plan.yaml").write_text(json.dumps(plan))
        options = {
            "plan": directory / "plan.yaml",
            "model": spec,
            "cache": directory / "cache",
            "report": directory / "report",
            "history": directory / "history.sqlite",
        }
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
        command += [f"--migo-{option}={value}" for option, value in options.items()]
        peak_bytes = 0
        with (
            (directory / "log").open("w") as log,
            subprocess.Popen(command, stdout=log, stderr=log) as process,
        ):
            while process.poll() is None:
                peak_bytes = max(peak_bytes, get_process_tree_bytes(process.pid))
                time.sleep(0.05)
        if process.returncode:
            sys.exit((directory / "log").read_text())
        results = json.loads((directory / "report/results.json").read_bytes())
        return peak_bytes, len(results["runs"][0]["cases"][0]["hypothesis"].split())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("spec", help="a model, as for --migo-model")
    parser.add_argument("audio", type=Path, help="an audio file with speech")
    parser.add_argument("--minutes", type=float, nargs=2, default=(10, 120))
    arguments = parser.parse_args()
    peaks = []
    for minutes in arguments.minutes:
        peak_bytes, word_count = measure_peak_memory(arguments.spec, arguments.audio, minutes)
        print(f"{minutes:g} minutes: {peak_bytes / 1e6:.0f} MB, {word_count} words")
        peaks.append(peak_bytes)
    growth_bytes = peaks[1] - peaks[0]
    print(f"growth: {growth_bytes / 1e6:.0f} MB (limit {MAX_GROWTH_BYTES / 1e6:.0f} MB)")
    return int(growth_bytes >= MAX_GROWTH_BYTES)


if __name__ == "__main__":
    sys.exit(main())
