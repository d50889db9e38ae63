from dataclasses import replace
from importlib.util import find_spec

import pytest

from pytest_migo.core.errors import ModelError, UsageError, create_missing_extra_error
from pytest_migo.plan.plan import ModelEntry
from pytest_migo.transcription.backend import Located
from pytest_migo.transcription.backends import faster_whisper as backend_module
from tests.support.backend_contract import ModelUnderTest, load_librispeech_clips
from tests.support.pretrained_models import (
    PretrainedContract,
    create_setup,
    download_whisper_tiny,
    load_backend,
    read_language_clips,
    require_modules,
)

pytestmark = [
    pytest.mark.skipif(
        not find_spec("faster_whisper"),
        reason=str(create_missing_extra_error("This test", "faster-whisper")),
    ),
    *require_modules("transformers", "torch"),
]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    from ctranslate2.converters import TransformersConverter

    directory = tmp_path_factory.mktemp("faster-whisper") / "tiny"
    TransformersConverter(str(download_whisper_tiny()), copy_files=["tokenizer.json"]).convert(
        str(directory)
    )
    return directory


class TestFasterWhisperContract(PretrainedContract):
    @pytest.fixture(scope="class")
    @classmethod
    def subject(cls, data, checkpoint):
        options = {"beam_size": "1", "temperature": "0"}
        entry = ModelEntry(spec=f"faster-whisper:{checkpoint}", directory=data, options=options)
        variant = replace(entry, options={"precision": "int8"})
        return ModelUnderTest(
            entry=entry, speech=load_librispeech_clips(data, 2), variant=variant, long_seconds=32
        )


def test_transcript_equals_library_default_and_language_is_detected(checkpoint, data, tmp_path):
    from faster_whisper import WhisperModel

    (clip,) = read_language_clips(data, "de")
    expected = list(WhisperModel(str(checkpoint), cpu_threads=1).transcribe(clip)[0])
    backend = load_backend("faster-whisper", checkpoint, tmp_path)
    (transcript,) = backend.transcribe([clip], None)
    assert transcript.text == "".join(segment.text for segment in expected).strip()
    assert transcript.language == "de"
    assert {"de", "nb"} <= backend.setup.located.languages
    assert "yue" not in backend.setup.located.languages


def test_sampling_is_independent_of_previous_clips(checkpoint, data, tmp_path):
    first, second = read_language_clips(data, "de", 2)
    backend = load_backend("faster-whisper", checkpoint, tmp_path, temperature=0.8, prompt="Hallo.")
    transcripts = backend.transcribe([first, second, first], "de")
    assert transcripts[0] == transcripts[2]


def test_model_name_resolves_to_library_repository(checkpoint, tmp_path, monkeypatch):
    requested_targets = []

    def fake_locate_checkpoint(lookup, patterns):
        requested_targets.append(lookup.target)
        return Located(location=str(checkpoint))

    monkeypatch.setattr(backend_module, "locate_checkpoint", fake_locate_checkpoint)
    create_setup("faster-whisper", "large-v3@main", tmp_path)
    assert requested_targets == ["Systran/faster-whisper-large-v3@main"]
    with pytest.raises(UsageError, match="Did you mean 'large-v3'"):
        create_setup("faster-whisper", "large-3", tmp_path)


def test_unconverted_or_corrupt_checkpoint_is_rejected(tmp_path):
    with pytest.raises(UsageError, match="ct2-transformers-converter"):
        create_setup("faster-whisper", download_whisper_tiny(), tmp_path)
    (tmp_path / "model.bin").write_bytes(b"invalid")
    with pytest.raises(ModelError, match="Cannot load"):
        load_backend("faster-whisper", tmp_path, tmp_path / ".cache")
