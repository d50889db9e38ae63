"""Times `pytest --migo-plan` on a CPU beside scripts on faster-whisper and transformers.

    MIGO_TEST_DATA=... python benchmarks/inference.py [JOB ...] [--compare] [--tune]

Each time is that of a whole process, with an empty transcript cache, and with the models
downloaded and converted. Short clips are the 100 of librispeech-test-other; long recordings
are four LibriSpeech chapters.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

SHORT, LONG = "librispeech-test-other", "longform-librispeech-chapters"
# faster-whisper with all cores on one file, with one file for each core, or in batches.
FASTER_WHISPER_PEERS = ("faster-whisper", "faster-whisper-workers", "faster-whisper-batched")
CORE_COUNT = os.process_cpu_count()


class Job(NamedTuple):
    alias: str
    repository: str
    data_set: str
    peers: tuple[str, ...]


JOBS = {
    f"{size}-{length}": Job(
        f"whisper-{size}", f"openai/whisper-{size}", data_set, FASTER_WHISPER_PEERS
    )
    for size in ("tiny", "base", "small", "large-v3-turbo")
    for length, data_set in (("short", SHORT), ("long", LONG))
} | {"wav2vec2": Job("wav2vec2-base", "facebook/wav2vec2-base-960h", SHORT, ("transformers",))}
DEFAULT_JOBS = ("tiny-short", "tiny-long", "base-short", "base-long", "wav2vec2")


class Timing(NamedTuple):
    wall_seconds: float
    cpu_seconds: float


def transcribe_with_faster_whisper(peer, checkpoint, clips):
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    workers = CORE_COUNT if peer.endswith("workers") else 1
    model = WhisperModel(
        checkpoint,
        device="cpu",
        compute_type="float32",
        cpu_threads=CORE_COUNT // workers,
        num_workers=workers,
    )
    if peer.endswith("batched"):
        model = BatchedInferencePipeline(model)

    def transcribe_clip(clip):
        segments, _ = model.transcribe(clip, language="en", beam_size=1)
        return "".join(segment.text for segment in segments)

    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(transcribe_clip, clips))


def transcribe_with_transformers(checkpoint, clips):
    import transformers

    pipeline = transformers.pipeline(
        "automatic-speech-recognition", model=checkpoint, device="cpu", dtype="float32"
    )
    greedy = {"num_beams": 1, "language": "en"} if pipeline.type == "seq2seq_whisper" else {}
    return [pipeline(clip, **greedy)["text"] for clip in clips]


def run_peer_script(peer, checkpoint):
    """The script that a team would write instead of using the plugin."""
    import jiwer
    import soundfile

    cases = [json.loads(line) for line in Path("manifest.jsonl").read_text().splitlines()]
    # faster-whisper 1.2.1 cannot open files with PyAV 19.
    clips = [soundfile.read(case["audio_filepath"], dtype="float32")[0] for case in cases]
    if peer == "transformers":
        texts = transcribe_with_transformers(checkpoint, clips)
    else:
        texts = transcribe_with_faster_whisper(peer, checkpoint, clips)
    normalize = jiwer.Compose([jiwer.ToLowerCase(), jiwer.RemovePunctuation()])
    references = normalize([case["text"] for case in cases])
    print(jiwer.wer(reference=references, hypothesis=normalize(texts)))
    texts_by_id = {case["id"]: text.strip() for case, text in zip(cases, texts, strict=True)}
    Path("peer.json").write_text(json.dumps(texts_by_id))


def time_command(command, directory):
    times_before, start = os.times(), time.perf_counter()
    run = subprocess.run(list(map(str, command)), cwd=directory, capture_output=True, text=True)
    wall_seconds, times_after = time.perf_counter() - start, os.times()
    if run.returncode:
        sys.exit(f"{command} failed:\n{run.stdout}{run.stderr}")
    return Timing(wall_seconds, sum(times_after[2:4]) - sum(times_before[2:4]))


def write_plan(directory, data_set, case_count, threshold):
    """Write a plan and its manifest, and return the cases."""
    source = Path(os.environ["MIGO_TEST_DATA"]).resolve() / "speech" / data_set
    rows = map(json.loads, (source / "manifest.jsonl").read_text().splitlines()[:case_count])
    cases = [
        {
            "id": Path(row["audio_filepath"]).stem,
            "audio_filepath": str(source / row["audio_filepath"]),
            "text": row["text"],
            "duration": row["duration"],
        }
        for row in rows
    ]
    (directory / "manifest.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    (directory / "pytest.ini").write_text("[pytest]\n")
    (directory / "plan.yaml").write_text(
        f"normalizer: whisper\nthresholds: {{wer: {threshold}}}\n"
        "cases:\n  - manifest: manifest.jsonl\n"
    )
    return cases


def time_gate(job, directory):
    options = ["--migo-plan=plan.yaml", f"--migo-model={job.alias}", "--migo-cache=cache"]
    command = [sys.executable, "-m", "pytest", "-q", *options, "--migo-device=cpu"]
    return time_command(command, directory)


def time_peer(peer, checkpoint, directory):
    command = [sys.executable, Path(__file__).resolve(), "--peer", peer, checkpoint]
    return time_command(command, directory)


def prepare_models(job, work_directory):
    """Download and convert for both sides. Return the checkpoint and the peer's copy of it."""
    from huggingface_hub import snapshot_download

    patterns = ["*.json", "*.txt", "model.safetensors"]
    checkpoint = snapshot_download(job.repository, allow_patterns=patterns)
    # The first run converts, and the second stores the checksums of the conversion.
    for case_count in (1, 2):
        write_plan(work_directory, SHORT, case_count, "100%")
        time_gate(job, work_directory)
    if job.peers == ("transformers",):
        return checkpoint, checkpoint
    if not (converted := work_directory / job.alias).exists():
        from ctranslate2.converters import TransformersConverter

        files = ["tokenizer.json", "preprocessor_config.json"]
        TransformersConverter(checkpoint, copy_files=files).convert(str(converted))
    return checkpoint, converted


def measure_job(name, arguments, directory):
    job, work_directory = JOBS[name], arguments.work.resolve()
    checkpoint, peer_checkpoint = prepare_models(job, work_directory)
    if arguments.prepare:
        return
    shutil.copytree(work_directory / "cache/checkpoints", directory / "cache/checkpoints")
    (directory / "cache/converted").symlink_to(work_directory / "cache/converted")
    cases = write_plan(directory, job.data_set, arguments.limit, "90%")
    gate = time_gate(job, directory)
    run = json.loads((directory / ".migo/report/results.json").read_text())["runs"][0]
    timings = {"pytest-migo": gate, "cached, same plan": time_gate(job, directory)}
    write_plan(directory, job.data_set, arguments.limit, "80%")
    timings["cached, new thresholds"] = time_gate(job, directory)
    for peer in job.peers if arguments.tune else job.peers[:1]:
        timings[peer] = time_peer(peer, peer_checkpoint, directory)

    seconds = sum(case["duration"] for case in cases)
    print(f"{name}: {len(cases)} files, {seconds:.0f} s of audio, WER {run['overall']['wer']:.2%}")
    for label, timing in timings.items():
        print(
            f"  {label:23} {timing.wall_seconds:7.2f} s, {timing.cpu_seconds:6.1f} CPU s, "
            f"ratio {timing.wall_seconds / gate.wall_seconds:.3f}",
            flush=True,
        )
    if job.data_set == SHORT and ("transformers" in timings or arguments.compare):
        if "transformers" not in timings:
            time_peer("transformers", checkpoint, directory)
        expected = json.loads((directory / "peer.json").read_text())
        equal_count = sum(case["hypothesis"] == expected[case["id"]] for case in run["cases"])
        print(f"  equal to the transformers pipeline: {equal_count} of {len(cases)}", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of: {', '.join(JOBS)}")
    parser.add_argument("--compare", action="store_true", help="run Whisper's pipeline too")
    parser.add_argument("--tune", action="store_true", help="try each faster-whisper setting")
    parser.add_argument("--prepare", action="store_true", help="only download and convert")
    parser.add_argument("--limit", type=int, help="the maximum number of files")
    parser.add_argument("--work", type=Path, default=Path(".migo/benchmarks/inference"))
    parser.add_argument("--peer", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        run_peer_script(*arguments.peer)
        return
    if unknown_jobs := set(arguments.jobs) - JOBS.keys():
        parser.error(f"unknown job: {', '.join(unknown_jobs)}")
    if not os.environ.get("MIGO_TEST_DATA"):
        parser.error("set MIGO_TEST_DATA to the directory of real test data")
    # An installed package has its bytecode, as the peers do.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    arguments.work.mkdir(parents=True, exist_ok=True)
    for name in arguments.jobs or DEFAULT_JOBS:
        with tempfile.TemporaryDirectory() as directory:
            measure_job(name, arguments, Path(directory))


if __name__ == "__main__":
    main()
