"""Synthesizes the audio for manifest.jsonl with Piper. Requires `pip install piper-tts`."""

import json
from pathlib import Path

import av
import numpy as np
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

VOICE_PATH = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
OUTPUT_SAMPLE_RATE = 16_000
BITRATE = 32_000
SILENCE_SECONDS = 0.25

# Zero noise makes the synthesis deterministic.
SYNTHESIS_CONFIG = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0, volume=0.7)


def load_voice() -> PiperVoice:
    return PiperVoice.load(
        hf_hub_download("rhasspy/piper-voices", VOICE_PATH),
        config_path=hf_hub_download("rhasspy/piper-voices", f"{VOICE_PATH}.json"),
    )


def synthesize_speech(voice: PiperVoice, text: str) -> np.ndarray:
    silence = np.zeros(int(SILENCE_SECONDS * voice.config.sample_rate), dtype=np.float32)
    chunks = [silence]
    for sentence in voice.synthesize(text, SYNTHESIS_CONFIG):
        chunks += [sentence.audio_float_array, silence]
    return np.concatenate(chunks)


def write_opus(path: Path, samples: np.ndarray, sample_rate: int) -> None:
    frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
    frame.sample_rate = sample_rate
    path.parent.mkdir(exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libopus", rate=OUTPUT_SAMPLE_RATE, layout="mono")
        stream.codec_context.bit_rate = BITRATE
        container.mux([*stream.encode(frame), *stream.encode(None)])


def synthesize_manifest(directory: Path) -> None:
    voice = load_voice()
    for line in (directory / "manifest.jsonl").read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        samples = synthesize_speech(voice, row.get("spoken", row["text"]))
        write_opus(directory / row["audio_filepath"], samples, voice.config.sample_rate)


if __name__ == "__main__":
    synthesize_manifest(Path(__file__).parent)
