"""Runs an ESPnet2 ASR model with `Speech2Text`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pytest_migo.core.errors import ModelError
from pytest_migo.core.transcript import Transcript
from pytest_migo.transcription.worker.runner import Runner, Setup
from pytest_migo.transcription.worker.runners.archives import open_checkpoint
from pytest_migo.transcription.worker.runners.espnet_loading import (
    load_speech2text,
    read_packed_model,
)
from pytest_migo.transcription.worker.runners.resampling import resample_clip

if TYPE_CHECKING:
    from pytest_migo.audio.decode import Samples

# The largest subsampling factor, 8, raises an error on shorter input.
_MIN_INPUT_FRAMES = 16


class EspnetRunner(Runner):
    """Uses a batch size of 1, because padding changes the output of ESPnet's encoders."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.max_seconds = setup.options.max_seconds
        with open_checkpoint(setup, "ESPnet") as directory:
            configs, weight_files = read_packed_model(directory)
            train_config = configs["asr_train_config"]
            if (input_size := train_config.get("input_size")) is not None:
                raise ModelError(
                    f"the model has `input_size: {input_size}`, so its input is precomputed "
                    "features. Specify a model that was trained on raw audio."
                )
            self._speech2text = load_speech2text(configs, weight_files, setup)

            from humanfriendly import parse_size

            frontend_config = train_config.get("frontend_conf") or {}
            # Recipes specify `fs` with a suffix, as in "16k".
            self._sample_rate = parse_size(str(frontend_config.get("fs", 16_000)))
            hop_length = frontend_config.get("hop_length") or 320
            self.min_seconds = _MIN_INPUT_FRAMES * hop_length / self._sample_rate

    def transcribe(self, clips: Sequence["Samples"], language: str | None) -> list[Transcript]:
        return [self._transcribe_clip(clip) for clip in clips]

    def _transcribe_clip(self, clip: "Samples") -> Transcript:
        hypotheses = self._speech2text(resample_clip(clip, self._sample_rate))
        if isinstance(hypotheses, tuple):  # The second item is the intermediate CTC output.
            hypotheses = hypotheses[0]
        # A search that reaches the last frame leaves the end-of-sentence token in the text.
        return Transcript(str(hypotheses[0][0]).replace("<sos/eos>", "").strip())
