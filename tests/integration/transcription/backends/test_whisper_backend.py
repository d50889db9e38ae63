"""Decoding with the whisper backend. The transformers pipeline is the reference."""

from dataclasses import replace

import numpy as np
import pytest

from pytest_migo.audio.decode import SAMPLE_RATE, decode_audio
from pytest_migo.core.errors import CaseError
from pytest_migo.plan.plan import ModelEntry
from pytest_migo.transcription.backends.whisper.backend import WhisperBackend
from tests.support.backend_contract import ModelUnderTest, load_librispeech_clips
from tests.support.pretrained_models import (
    NOISE,
    WHISPER_TINY,
    PretrainedContract,
    create_random_whisper,
    create_reference_pipeline,
    create_shared_settings,
    load_backend,
    read_language_clips,
    require_modules,
    run_pipeline,
    transcribe_texts,
)

pytestmark = require_modules("openvino", "transformers", "torch")
each_engine = pytest.mark.parametrize("engine", ["openvino", "torch"])
LONG_RECORDING = "speech/longform-librispeech-chapters/audio/1272-128104.mp3"


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return create_shared_settings(tmp_path_factory).cache


@pytest.fixture(scope="module")
def tiny(cache):
    return load_backend("whisper", WHISPER_TINY, cache)


@pytest.fixture(scope="module")
def pipeline():
    return create_reference_pipeline(WHISPER_TINY)


@pytest.fixture(scope="module")
def speech(data):
    return decode_audio(load_librispeech_clips(data)[0][0])


def create_noises(count):
    generator = np.random.default_rng(count)
    return [
        generator.normal(
            0, generator.uniform(0.01, 0.5), generator.integers(2_000, 400_000)
        ).astype(np.float32)
        for _ in range(count)
    ]


@pytest.mark.parametrize(("language", "engine"), [("de", "torch"), ("ja", "openvino")])
def test_batch_equals_pipeline(cache, pipeline, data, language, engine):
    clips = read_language_clips(data, language, 2)
    expected = [run_pipeline(pipeline, clip, language=language) for clip in clips]
    assert len(expected) == 2
    backend = load_backend("whisper", WHISPER_TINY, cache, engine=engine)
    assert transcribe_texts(backend, clips, language) == expected


@each_engine
def test_features_equal_transformers(cache, pipeline, engine):
    extractor = load_backend(
        "whisper", WHISPER_TINY, cache, engine=engine
    )._model._decoder._extractor
    for length in (1, 399, 16_001, 79_900, 479_900, 480_000, 480_001, 1_000_123):
        clip = np.resize(NOISE, length)
        padding = {"truncation": False, "padding": "longest"} if length > 480_000 else {}
        expected = pipeline.feature_extractor(clip, sampling_rate=SAMPLE_RATE, **padding)
        actual = extractor.compute_features(clip)
        np.testing.assert_allclose(actual, expected.input_features[0], atol=1e-4)


def test_prompt_equals_pipeline(cache, tiny, pipeline, speech):
    prompt = "ALL OF THIS IS WRITTEN IN CAPITAL LETTERS"
    prompt_ids = pipeline.tokenizer.get_prompt_ids(prompt, return_tensors="pt")
    actual = transcribe_texts(
        load_backend("whisper", WHISPER_TINY, cache, prompt=prompt), [speech], "en"
    )
    assert actual == [run_pipeline(pipeline, speech, language="en", prompt_ids=prompt_ids)]
    assert actual != transcribe_texts(tiny, [speech], "en")


def test_translation_with_beam_search_equals_pipeline(cache, pipeline, data):
    (clip,) = read_language_clips(data, "de")
    backend = load_backend("whisper", WHISPER_TINY, cache, task="translate", beam_size=3)
    expected = run_pipeline(pipeline, clip, language="de", task="translate", num_beams=3)
    assert transcribe_texts(backend, [clip], "de") == [expected]


@pytest.mark.parametrize(
    ("seconds", "options"), [(30, {"timestamps": True}), (50, {"long_form": "sequential"})]
)
def test_timestamp_decoding_equals_pipeline(cache, pipeline, data, seconds, options):
    # The first window ends inside a segment, so decoding resumes at that segment's start.
    clip = decode_audio(data / LONG_RECORDING, duration=seconds)
    expected = pipeline(clip, num_beams=1, language="en", return_timestamps=True)
    backend = load_backend("whisper", WHISPER_TINY, cache, **options)
    (actual,) = backend.transcribe([clip], "en")
    assert backend.max_seconds >= seconds
    assert actual.text == expected["text"].strip()
    starts = [chunk["timestamp"][0] for chunk in expected["chunks"] if chunk["text"].strip()]
    assert [segment.start for segment in actual.segments] == pytest.approx(starts)


@pytest.mark.parametrize(
    ("options", "generation"),
    [
        ({}, {}),
        ({"beam_size": 3}, {"length_penalty": 0.6}),
        ({}, {"repetition_penalty": 1.3, "no_repeat_ngram_size": 2}),
        ({"beam_size": 2}, {"repetition_penalty": 1.3, "no_repeat_ngram_size": 1}),
        ({"timestamps": True}, {"suppress_tokens": list(range(50258, 50364))}),
    ],
)
def test_slot_reuse_equals_pipeline(cache, tmp_path, monkeypatch, options, generation):
    monkeypatch.setattr("pytest_migo.transcription.backends.whisper.engine._MAX_CPU_SLOTS", 3)
    # With few text tokens and several end tokens, sequences finish at different steps.
    end_tokens = {"eos_token_id": [50257, 50360, 50361], "max_length": 20}
    few_tokens = {
        "suppress_tokens": [*range(16, 50257), *range(50258, 50360), *range(50362, 51865)]
    }
    if options.get("timestamps"):
        end_tokens = {"max_new_tokens": 12, "max_initial_timestamp_index": 50}
    checkpoint = create_random_whisper(tmp_path, **end_tokens | few_tokens | generation)
    clips, pipeline = create_noises(7), create_reference_pipeline(checkpoint)
    arguments = {"num_beams": options.get("beam_size", 1)}
    arguments["return_timestamps"] = options.get("timestamps", False)
    expected = [run_pipeline(pipeline, clip, **arguments) for clip in clips]
    assert len(set(expected)) > 2
    for engine in ("openvino", "torch"):
        backend = load_backend("whisper", checkpoint, cache, engine=engine, **options)
        assert transcribe_texts(backend, clips, None) == expected


@pytest.mark.parametrize("beam_size", [1, 2])
def test_fixed_shapes_and_out_of_memory_recovery_keep_text(cache, tmp_path, monkeypatch, beam_size):
    """The padding and memory logic that CUDA uses, on a CPU that reports a GPU's memory."""
    import torch

    from pytest_migo.transcription.backends.torch_runtime import DeviceMemory
    from pytest_migo.transcription.backends.whisper import torch_engine

    checkpoint = create_random_whisper(
        tmp_path,
        eos_token_id=[50257, 50360, 50361],
        max_length=70,
        suppress_tokens=[*range(60, 50257), *range(50258, 50360), *range(50362, 51865)],
    )
    clips = create_noises(9)
    expected = transcribe_texts(
        load_backend("whisper", checkpoint, cache, beam_size=beam_size), clips
    )
    memory = DeviceMemory(free_bytes=6 << 20, total_bytes=20 << 20)
    monkeypatch.setattr(torch_engine, "query_cuda_memory", lambda _: memory)
    backend = load_backend("whisper", checkpoint, cache, beam_size=beam_size, engine="torch")
    (engine,) = backend._model._idle_engines.queue
    slot_count, compute_logits = engine.cache.slot_count, engine.compute_logits
    assert 1 < engine.encoder_batch_size < slot_count < len(clips)
    assert transcribe_texts(backend, clips) == expected

    def fail_until_cache_shrinks(tokens, positions):
        if engine.cache.slot_count == slot_count and positions.max() > 4:
            raise torch.OutOfMemoryError
        return compute_logits(tokens, positions)

    monkeypatch.setattr(engine, "compute_logits", fail_until_cache_shrinks)
    assert transcribe_texts(backend, clips) == expected
    assert engine.cache.slot_count == slot_count // 2


@pytest.mark.parametrize(("kind", "language"), [("english", "en"), ("v3", "yue")])
def test_other_vocabularies_follow_generation_config(cache, tmp_path, kind, language):
    # Random weights produce no end token, so both must stop at the last position.
    checkpoint = create_random_whisper(
        tmp_path, kind=kind, max_length=448, begin_suppress_tokens=list(range(0, 50_000, 2))
    )
    backend = load_backend("whisper", checkpoint, cache)
    arguments = {} if kind == "english" else {"language": language}
    expected = run_pipeline(create_reference_pipeline(checkpoint), NOISE, **arguments)
    assert transcribe_texts(backend, [NOISE], language) == [expected]
    assert language in backend.setup.located.languages
    assert ("de" in backend.setup.located.languages) == (kind == "v3")
    assert (backend.transcribe([NOISE], None)[0].language is None) == (kind == "english")


@pytest.mark.parametrize(
    ("generation", "language"),
    [
        ({"language": "french"}, "fr"),
        ({"forced_decoder_ids": [[1, 50261], [2, 50358], [3, 50363]]}, "de"),
        ({}, None),
    ],
)
def test_plan_language_overrides_checkpoint_default(cache, tmp_path, generation, language):
    checkpoint = create_random_whisper(tmp_path, **generation)
    backend, pipeline = (
        load_backend("whisper", checkpoint, cache),
        create_reference_pipeline(checkpoint),
    )
    (actual,) = backend.transcribe([NOISE], None)
    assert actual.text == run_pipeline(pipeline, NOISE)
    assert language in (actual.language, None)
    assert transcribe_texts(backend, [NOISE], "es") == [
        run_pipeline(pipeline, NOISE, language="es")
    ]


def test_added_token_keeps_model_english_only(cache, tmp_path):
    toy = create_reference_pipeline(create_random_whisper(tmp_path, kind="english"))
    toy.tokenizer.add_tokens(["Zyloprim"])
    toy.model.resize_token_embeddings(len(toy.tokenizer))
    toy.tokenizer.save_pretrained(tmp_path)
    toy.model.save_pretrained(tmp_path)
    expected = run_pipeline(create_reference_pipeline(tmp_path), NOISE)
    assert transcribe_texts(load_backend("whisper", tmp_path, cache), [NOISE], "en") == [expected]


class TestWhisperContract(PretrainedContract):
    @pytest.fixture(scope="class")
    @classmethod
    def subject(cls, data):
        entry = ModelEntry(spec="whisper-tiny", directory=data)
        variant = replace(entry, options={"engine": "torch"})
        return ModelUnderTest(entry=entry, speech=load_librispeech_clips(data), variant=variant)


def test_language_is_detected_per_clip(tiny, data, speech):
    (german,) = read_language_clips(data, "de")
    detected = tiny.transcribe([german, speech], None)
    assert [transcript.language for transcript in detected] == ["de", "en"]
    (forced,) = tiny.transcribe([german], "de-AT")
    assert (forced.text, forced.language) == (detected[0].text, None)


def test_standard_codes_map_to_whisper_codes(tiny, speech):
    assert {"nb", "no", "jv", "fil"} <= tiny.setup.located.languages
    assert "yue" not in tiny.setup.located.languages
    assert tiny.transcribe([speech], "nb-NO") == tiny.transcribe([speech], "no")


def test_text_does_not_depend_on_core_count(tiny, speech):
    parallel = WhisperBackend(replace(tiny.setup, cores=3))
    assert parallel.concurrency == 3
    actual = transcribe_texts(parallel, [speech, speech[:30_000]], "en")
    assert actual[:1] == transcribe_texts(tiny, [speech], "en")


def test_int8_transcribes_speech(cache, speech):
    backend = load_backend("whisper", WHISPER_TINY, cache, precision="int8")
    assert "staircase" in transcribe_texts(backend, [speech], "en")[0]


def test_temperature_fallback_changes_only_failed_windows(cache, tiny, speech):
    backend = load_backend("whisper", WHISPER_TINY, cache, temperature_fallback=True)
    assert backend.transcribe([speech], "en") == tiny.transcribe([speech], "en")


@each_engine
def test_temperature_fallback_is_seeded_per_window(cache, tmp_path, engine):
    # Random weights have a low log probability, so every window is sampled.
    checkpoint, clips = create_random_whisper(tmp_path), create_noises(3)
    greedy, first, second = (
        load_backend("whisper", checkpoint, cache, engine=engine, **options)
        for options in ({}, *({"temperature_fallback": True, "seed": seed} for seed in (0, 1)))
    )
    batched = transcribe_texts(first, clips, "en")
    assert batched == [transcribe_texts(first, [clip], "en")[0] for clip in clips]
    assert transcribe_texts(greedy, clips, "en") != batched != transcribe_texts(second, clips, "en")


@each_engine
def test_non_finite_logits_fail_only_their_clip(cache, tmp_path, engine):
    backend = load_backend("whisper", create_random_whisper(tmp_path), cache, engine=engine)
    expected = transcribe_texts(backend, [NOISE], "en")
    with pytest.raises(CaseError, match="not finite"):
        backend.transcribe([NOISE * np.nan], "en")
    assert transcribe_texts(backend, [NOISE], "en") == expected
