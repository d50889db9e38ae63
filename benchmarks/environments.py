"""Compares a gate of 100 clips in an existing `environment` with one in pytest's environment.

Usage: python benchmarks/environments.py [REPEAT_COUNT]

The environment is the one that runs this script, so both sides have the same packages. The model
takes 50 ms of CPU time for a clip. A slower model would hide more of the overhead.
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

CLIP_COUNT = 100
AUDIO_DIRECTORY = Path(__file__).parents[1].resolve() / "example_suites/quickstart/audio"
MODEL_SOURCE = """
import time

def transcribe(audio):
    end_time = time.thread_time() + 0.05
    while time.thread_time() < end_time:
        sum(range(1000))
    return "hello"
"""


def measure_cpu_seconds(directory, *arguments):
    command = [sys.executable, "-m", "pytest", "--migo-plan=plan.yaml", *arguments]
    start_seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, cwd=directory, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start_seconds


def main(repeat_count):
    clips = sorted(AUDIO_DIRECTORY.glob("*.opus"))
    cases = [
        {"id": f"c{i}", "audio": str(clips[i % len(clips)]), "offset": i / 1000, "text": "hello"}
        for i in range(CLIP_COUNT)
    ]
    model = {"spec": "python:model:transcribe", "version": "1"}
    models = {"inside": model, "outside": model | {"environment": sys.prefix}}
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "model.py").write_text(MODEL_SOURCE)
        plan = {"models": models, "thresholds": {"wer": "1%"}, "cases": cases}
        Path(directory, "plan.yaml").write_text(json.dumps(plan))
        for label, arguments in [("uncached", ["--migo-refresh"]), ("cached", [])]:
            seconds = {name: [] for name in models}
            for index in range(repeat_count):
                for name in sorted(models, reverse=bool(index % 2)):
                    seconds[name].append(
                        measure_cpu_seconds(directory, f"--migo-model={name}", *arguments)
                    )
            inside, outside = map(median, seconds.values())
            print(
                f"{label}: {inside:.2f} CPU s in pytest's environment, {outside:.2f} CPU s with "
                f"`environment`, ratio {outside / inside:.3f}"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
