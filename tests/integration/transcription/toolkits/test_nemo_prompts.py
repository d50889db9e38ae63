"""NeMo models that take a language prompt. They are untrained, so only the prompt is checked."""

import pytest

from pytest_migo.core.errors import ModelError
from tests.support.toolkits.card_speech import read_clips
from tests.support.toolkits.checkpoints import edit_yaml, extract_archive, load_model, locate_spec

pytestmark = pytest.mark.nemo


def record_calls(instance, method_name, monkeypatch):
    """Patch a method, and return the list that receives the keyword arguments of each call."""
    calls, method = [], getattr(instance, method_name)
    monkeypatch.setattr(
        instance, method_name, lambda **kwargs: calls.append(kwargs) or method(**kwargs)
    )
    return calls


@pytest.mark.parametrize(
    ("defaults", "pnc_token"),
    [
        (None, "<|pnc|>"),
        (
            [
                {
                    "role": "user",
                    "slots": {"source_lang": "en", "target_lang": "en", "task": "asr", "pnc": "no"},
                }
            ],
            "<|nopnc|>",
        ),
    ],
)
def test_canary_prompt_has_plan_language_and_default_slots(
    get_tiny_model, tmp_path, monkeypatch, defaults, pnc_token
):
    from tests.support.toolkits.tiny_nemo import create_canary_model

    model = create_canary_model(
        get_tiny_model("ctc.nemo").parent, tmp_path / "special", prompt_defaults=defaults
    )
    model.save_to(f"{tmp_path}/m.nemo")
    backend = load_model(locate_spec("nemo:m.nemo", tmp_path))
    calls = record_calls(backend._model.decoding, "decode_predictions_tensor", monkeypatch)
    [transcript] = backend.transcribe([read_clips()[0][0]], "de-AT")
    assert isinstance(transcript.text, str)
    prompt = backend._model.tokenizer.ids_to_tokens(calls[0]["decoder_input_ids"][0].tolist())
    assert (prompt.count("<|de|>"), prompt.count("<|en|>")) == (2, 0)
    assert {"<|transcribe|>", pnc_token} <= set(prompt)
    for language in (None, "pl"):
        with pytest.raises(ModelError, match="language"):
            backend.transcribe([read_clips()[0][0]], language)


def test_prompted_transducer_selects_closest_language_prompt(get_tiny_model, tmp_path, monkeypatch):
    from tests.support.toolkits.tiny_nemo import create_prompted_model

    prompts = {"en-US": 0, "en-GB": 1, "de-DE": 2, "auto": 3}
    create_prompted_model(get_tiny_model("ctc.nemo").parent, prompts).save_to(f"{tmp_path}/m.nemo")
    backend = load_model(locate_spec("nemo:m.nemo", tmp_path))
    calls = record_calls(backend._model, "forward", monkeypatch)
    for language, expected_index in [("en", 0), ("en_gb", 1), ("de-AT", 2), (None, 3)]:
        backend.transcribe([read_clips()[0][0]], language)
        assert int(calls[-1]["prompt_indices"]) == expected_index
    with pytest.raises(ModelError, match="no prompt for the language 'pl'"):
        backend.transcribe([read_clips()[0][0]], "pl")


def test_embedded_timestamp_model_is_not_loaded(get_tiny_model, tmp_path):
    from tests.support.toolkits.tiny_nemo import create_canary_model

    model = create_canary_model(get_tiny_model("ctc.nemo").parent, tmp_path / "special")
    model.save_to(f"{tmp_path}/m.nemo")
    directory = extract_archive(tmp_path / "m.nemo", tmp_path / "m")
    with edit_yaml(directory / "model_config.yaml") as config:
        del config["restore_timestamps_model"]
    # NeMo raises if it reads these.
    (directory / "timestamps_asr_model_config.yaml").write_text("{}")
    (directory / "timestamps_asr_model_weights.ckpt").touch()
    assert load_model(locate_spec("nemo:m", tmp_path))._model.timestamps_asr_model is None


@pytest.mark.parametrize("file_name", ["ctc.nemo", "transducer.nemo"])
def test_language_tags_are_not_words(get_tiny_model, tmp_path, monkeypatch, file_name):
    backend = load_model(locate_spec(f"nemo:{get_tiny_model(file_name)}", tmp_path))
    decode_samples = backend._decode_samples

    def decode_with_tags(*arguments):
        hypothesis = decode_samples(*arguments)
        hypothesis.text = hypothesis.text.replace("seven of", "<en-US> of<de-DE>")
        hypothesis.timestamp["word"][0]["word"] = "<en-US>"
        hypothesis.timestamp["word"][1]["word"] = "of<de-DE>"
        return hypothesis

    monkeypatch.setattr(backend, "_decode_samples", decode_with_tags)
    [transcript] = backend.transcribe([read_clips()[2][0]], "en")
    assert transcript.text == "of clubs"
    assert [segment.text for segment in transcript.segments] == ["of", "clubs"]
