"""The torch engines on a real GPU. The other backend tests run the same engines on a CPU."""

import gc
from dataclasses import replace

import pytest

from pytest_migo.audio.decode import decode_audio
from pytest_migo.transcription.devices import query_cuda_driver
from pytest_migo.transcription.registry import find_backend
from tests.support.pretrained_models import (
    WHISPER_TINY,
    create_random_ctc_model,
    create_reference_pipeline,
    create_setup,
    create_shared_settings,
    require_modules,
    transcribe_texts,
)

pytestmark = [
    *require_modules("torch", "transformers"),
    pytest.mark.skipif(not query_cuda_driver()[0], reason="needs an NVIDIA GPU"),
]


@pytest.fixture
def load_on_gpu(tmp_path_factory):
    import torch

    def load_backend(name, target, **options):
        setup = create_setup(
            name, target, create_shared_settings(tmp_path_factory).cache, **options
        )
        return find_backend(name)(replace(setup, device="cuda:0"))

    yield load_backend
    gc.collect()
    torch.cuda.empty_cache()


@pytest.fixture(scope="module")
def clips(data):
    return [
        decode_audio(p) for p in sorted(data.glob("speech/librispeech-test-other/audio/*"))[:40]
    ]


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ({}, {"num_beams": 1}),
        ({"beam_size": 3}, {"num_beams": 3}),
        ({"timestamps": True}, {"num_beams": 1, "return_timestamps": True}),
    ],
)
def test_float32_text_equals_pipeline(load_on_gpu, clips, options, arguments):
    pipeline = create_reference_pipeline(WHISPER_TINY, device="cuda")
    actual = transcribe_texts(load_on_gpu("whisper", WHISPER_TINY, **options), clips[:6], None)
    assert actual == [pipeline(clip, **arguments)["text"].strip() for clip in clips[:6]]


@pytest.mark.parametrize("precision", ["float32", "float16", "bfloat16"])
def test_transcripts_do_not_depend_on_batch(load_on_gpu, clips, precision):
    backend = load_on_gpu("whisper", WHISPER_TINY, precision=precision)
    batched = backend.transcribe(clips, "en")
    single = [backend.transcribe([clip], "en")[0] for clip in clips]
    assert [t.text for t in single] == [t.text for t in batched]
    # A different kernel would change half-precision confidences by about 1e-3.
    assert [t.confidence for t in single] == pytest.approx([t.confidence for t in batched], 1e-5)


def test_out_of_memory_shrinks_cache_and_keeps_text(load_on_gpu, clips):
    import torch

    backend = load_on_gpu("whisper", WHISPER_TINY, precision="float16")
    expected = transcribe_texts(backend, clips[:2])
    (engine,) = backend._model._idle_engines.queue
    slot_count = engine.cache.slot_count
    torch.cuda.empty_cache()
    ballast = torch.empty(torch.cuda.mem_get_info()[0] - (32 << 20), dtype=torch.uint8, device=0)
    actual = transcribe_texts(backend, clips * 6)
    del ballast
    assert engine.cache.slot_count < slot_count
    assert actual[:2] == expected
    assert actual == actual[: len(clips)] * 6


def test_batch_size_follows_free_memory(load_on_gpu, clips):
    import torch

    torch.cuda.empty_cache()
    ballast = torch.empty(torch.cuda.mem_get_info()[0] - (2 << 30), dtype=torch.uint8, device=0)
    constrained = load_on_gpu("whisper", WHISPER_TINY, precision="float16")
    actual = transcribe_texts(constrained, clips)
    del ballast
    torch.cuda.empty_cache()
    unconstrained = load_on_gpu("whisper", WHISPER_TINY, precision="float16")
    assert constrained.batch_size < unconstrained.batch_size
    assert actual == transcribe_texts(unconstrained, clips)


@pytest.mark.parametrize("norm", ["group", "layer"])
def test_wav2vec2_batches_equal_pipeline(load_on_gpu, tmp_path, clips, norm):
    checkpoint = create_random_ctc_model(tmp_path / "checkpoint", feat_extract_norm=norm)
    backend, pipeline = load_on_gpu("wav2vec2", checkpoint), create_reference_pipeline(checkpoint)
    assert backend.batch_size > 1
    assert transcribe_texts(backend, clips[:8]) == [pipeline(clip)["text"] for clip in clips[:8]]


@pytest.mark.parametrize("device", ["auto", "cuda", "cuda:0"])
def test_gate_records_cuda_and_torch(project, data, device):
    manifest = str(data / "speech/librispeech-test-other/manifest.jsonl")
    project.write_plan(thresholds={"wer": "40%"}, cases=[{"manifest": manifest}])
    run = project.run_gate("--migo-model=whisper-tiny", f"--migo-device={device}")
    assert run.code == 0, run.output
    identity = project.read_results()["runs"][0]["identity"]
    assert (identity["device"], identity["engine"]) == ("cuda", "torch")
