"""Measures the Whisper GPU engine beside batched transformers and batched faster-whisper.

    MIGO_TEST_DATA=... python benchmarks/gpu.py speed CHECKPOINT_OR_SHAPE [--clips 2000]
    MIGO_TEST_DATA=... python benchmarks/gpu.py text CHECKPOINT

`speed` times float16 inference after loading, and then the whole gate. A shape (large-v3 or
large-v3-turbo) is a checkpoint with random weights and a suppressed end token, so that every
engine decodes the same number of tokens and nothing large is downloaded.
faster-whisper needs cuBLAS 12 on LD_LIBRARY_PATH; `--peers transformers` leaves it out.

`text` counts the transcripts that differ from the float32 transformers pipeline's, and those that
depend on the composition of the batch.
"""

import argparse
import gc
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import torch
import transformers
from huggingface_hub import snapshot_download

from pytest_migo.audio.decode import SAMPLE_RATE, decode_audio
from pytest_migo.transcription.backend import Lookup, Setup
from pytest_migo.transcription.backends.whisper.backend import WhisperBackend, WhisperOptions

DECODER_LAYERS = {"large-v3": 32, "large-v3-turbo": 4}
TOKENS_PER_CLIP = 28  # whisper-tiny's mean on these clips
PEER_BATCH_SIZES = (32, 64, 128, 256)
PEER_TUNING_CLIPS = 256
WORK_DIRECTORY = Path(".migo/benchmarks/gpu").absolute()


def download_checkpoint(name):
    if Path(name).is_dir():
        return Path(name)
    return Path(snapshot_download(name, allow_patterns=["*.json", "*.txt", "model.safetensors"]))


def create_random_checkpoint(shape):
    directory = WORK_DIRECTORY / shape
    if directory.exists():
        return directory
    template = download_checkpoint("openai/whisper-tiny")
    config = transformers.WhisperConfig.from_pretrained(template)
    config.update({"d_model": 1280, "num_mel_bins": 128, "encoder_layers": 32})
    config.update({"decoder_layers": DECODER_LAYERS[shape]})
    for stack in ("encoder", "decoder"):
        config.update({f"{stack}_attention_heads": 20, f"{stack}_ffn_dim": 5120})
    with torch.device("cuda"):
        model = transformers.WhisperForConditionalGeneration(config).half()
    model.save_pretrained(directory)
    transformers.WhisperFeatureExtractor(feature_size=128).save_pretrained(directory)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(template / name, directory)
    generation = json.loads((template / "generation_config.json").read_text())
    generation["suppress_tokens"] += range(config.eos_token_id, config.vocab_size)
    generation["max_new_tokens"] = TOKENS_PER_CLIP
    (directory / "generation_config.json").write_text(json.dumps(generation))
    return directory


def read_manifest():
    directory = Path(os.environ["MIGO_TEST_DATA"]).resolve() / "speech/librispeech-test-other"
    rows = map(json.loads, (directory / "manifest.jsonl").read_text().splitlines())
    return [(directory / row["audio_filepath"], row["text"]) for row in rows]


def load_backend(checkpoint, precision):
    options = WhisperOptions(precision=precision)
    common = {"directory": Path.cwd(), "options": options, "cache": WORK_DIRECTORY / "cache"}
    located = WhisperBackend.locate(Lookup(target=str(checkpoint), offline=False, **common))
    return WhisperBackend(Setup(located=located, device="cuda:0", cores=1, **common))


def load_migo(checkpoint, precision="float16"):
    backend = load_backend(checkpoint, precision)
    return lambda clips: [t.text for t in backend.transcribe(clips, "en")], [backend.batch_size]


def load_transformers(checkpoint):
    """Features on the GPU and `generate` called directly, which is faster than the pipeline."""
    processor = transformers.WhisperProcessor.from_pretrained(checkpoint)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(
        checkpoint, dtype="float16"
    ).cuda()

    def transcribe_batch(clips):
        features = processor.feature_extractor(
            clips, sampling_rate=SAMPLE_RATE, return_tensors="pt", device="cuda"
        ).input_features
        tokens = model.generate(features.to("cuda", torch.float16), language="en", num_beams=1)
        return processor.batch_decode(tokens, skip_special_tokens=True)

    return transcribe_batch, PEER_BATCH_SIZES


def load_faster_whisper(checkpoint):
    from ctranslate2.converters import TransformersConverter
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    directory = WORK_DIRECTORY / f"{checkpoint.name}-ctranslate2"
    if not directory.exists():
        files = ["tokenizer.json", "preprocessor_config.json"]
        converter = TransformersConverter(str(checkpoint), copy_files=files, load_as_float16=True)
        converter.convert(str(directory), quantization="float16")
    pipeline = BatchedInferencePipeline(
        WhisperModel(str(directory), "cuda", compute_type="float16")
    )
    generation = json.loads((checkpoint / "generation_config.json").read_text())
    limit = generation.get("max_new_tokens")

    def transcribe_batch(clips):
        ends = np.cumsum([0, *map(len, clips)]) / SAMPLE_RATE
        segments, _ = pipeline.transcribe(
            np.concatenate(clips),
            clip_timestamps=[{"start": ends[i], "end": ends[i + 1]} for i in range(len(clips))],
            language="en",
            beam_size=1,
            batch_size=len(clips),
            suppress_tokens=generation["suppress_tokens"],
            # CTranslate2 stops at half of the sum of this and the 4 prompt tokens.
            max_new_tokens=limit and 2 * limit - 4,
        )
        return [segment.text for segment in segments]

    return transcribe_batch, PEER_BATCH_SIZES


def transcribe_in_batches(transcribe_batch, clips, batch_size):
    batches = (clips[start : start + batch_size] for start in range(0, len(clips), batch_size))
    return [text.strip() for batch in batches for text in transcribe_batch(batch)]


def time_batches(transcribe_batch, clips, batch_size):
    start = time.perf_counter()
    try:
        transcribe_in_batches(transcribe_batch, clips, batch_size)
    except RuntimeError as error:
        print(f"    batch size {batch_size}: {str(error)[:60]}")
        return float("inf")
    return time.perf_counter() - start


def time_engine(load, checkpoint, clips):
    """Seconds for `clips` at the best batch size, and that batch size."""
    transcribe_batch, batch_sizes = load(checkpoint)
    sample = clips[:PEER_TUNING_CLIPS]
    transcribe_batch(sample[: batch_sizes[0]])
    best = min(batch_sizes, key=lambda size: time_batches(transcribe_batch, sample, size))
    return time_batches(transcribe_batch, clips, best), best


def time_gate(checkpoint, clip_count):
    """Wall time of a pytest run. Each case has its own offset, so no two share a transcript."""
    rows = read_manifest()
    cases = (
        {"id": f"c{n}", "audio_filepath": str(path), "text": text, "offset": n // len(rows) / 1000}
        for n, (path, text) in enumerate((rows * clip_count)[:clip_count])
    )
    model = {"spec": f"whisper:{checkpoint}", "options": {"precision": "float16"}}
    plan = {"models": {"m": model}, "cases": [{"manifest": "manifest.jsonl"}]}
    (WORK_DIRECTORY / "manifest.jsonl").write_text("".join(json.dumps(c) + "\n" for c in cases))
    (WORK_DIRECTORY / "plan.yaml").write_text(json.dumps(plan | {"thresholds": {"wer": "900%"}}))
    (WORK_DIRECTORY / "pytest.ini").write_text("[pytest]\n")
    shutil.rmtree(WORK_DIRECTORY / "cache/transcripts", ignore_errors=True)
    options = [
        "--migo-plan=plan.yaml",
        "--migo-model=m",
        "--migo-cache=cache",
        "--migo-device=cuda:0",
    ]
    start = time.perf_counter()
    command = [sys.executable, "-m", "pytest", "-q", *options]
    run = subprocess.run(command, cwd=WORK_DIRECTORY, capture_output=True, text=True)
    if run.returncode:
        sys.exit(run.stdout[-3000:] + run.stderr[-3000:])
    return time.perf_counter() - start


def release_memory():
    gc.collect()
    torch.cuda.empty_cache()


def measure_speed(arguments):
    name, count = arguments.checkpoint, arguments.clips
    is_shape = name in DECODER_LAYERS
    checkpoint = create_random_checkpoint(name) if is_shape else download_checkpoint(name)
    clips = ([decode_audio(path) for path, _ in read_manifest()] * count)[:count]
    audio_seconds = sum(map(len, clips)) / SAMPLE_RATE
    print(f"{name} on {torch.cuda.get_device_name()}: {count} clips, {audio_seconds:.0f} s")
    peers = {"transformers": load_transformers, "faster-whisper": load_faster_whisper}
    times = {}
    for engine, load in {
        "pytest-migo": load_migo,
        **{p: peers[p] for p in arguments.peers},
    }.items():
        release_memory()
        times[engine], batch_size = time_engine(load, checkpoint, clips)
        print(
            f"  {engine:15} {times[engine]:6.2f} s  RTFx {audio_seconds / times[engine]:5.0f}  "
            f"batch {batch_size:3}  ratio {times[engine] / times['pytest-migo']:.2f}"
        )
    release_memory()
    if arguments.gate:
        # The first run stores checksums and bytecode. The second is start-up and loading.
        _, loading, total = (time_gate(checkpoint, size) for size in (1, 1, count))
        share = times["pytest-migo"] / (total - loading)
        print(f"  whole gate {total:.2f} s, one clip {loading:.2f} s: {share:.0%} after loading")


def measure_text(arguments):
    checkpoint = download_checkpoint(arguments.checkpoint)
    clips = [decode_audio(path) for path, _ in read_manifest()]
    pipeline = transformers.pipeline(
        "automatic-speech-recognition", str(checkpoint), device="cuda", dtype="float32"
    )
    torch.backends.cudnn.conv.fp32_precision = "ieee"
    expected = [pipeline(clip, language="en", num_beams=1)["text"].strip() for clip in clips]
    order = np.random.default_rng(0).permutation(len(clips))
    for precision in ("float32", "float16", "bfloat16"):
        release_memory()
        transcribe_batch, _ = load_migo(checkpoint, precision)
        texts = np.array(transcribe_batch(clips))
        changed = np.zeros(len(clips), bool)
        for batch_size in (1, 7, 40):
            shuffled = transcribe_in_batches(
                transcribe_batch, [clips[i] for i in order], batch_size
            )
            changed |= texts[order] != shuffled
        print(
            f"{precision}: of {len(clips)} transcripts, {(texts != expected).sum()} differ from "
            f"the float32 pipeline's, and {changed.sum()} depend on the batch"
        )
        del transcribe_batch


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measurement", choices=["speed", "text"])
    parser.add_argument("checkpoint")
    parser.add_argument("--clips", type=int, default=2000)
    parser.add_argument("--peers", nargs="*", default=["transformers", "faster-whisper"])
    parser.add_argument("--gate", action=argparse.BooleanOptionalAction, default=True)
    arguments = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    WORK_DIRECTORY.mkdir(parents=True, exist_ok=True)
    (measure_speed if arguments.measurement == "speed" else measure_text)(arguments)


if __name__ == "__main__":
    main()
