import pytest

from pytest_migo.core.errors import ModelError
from pytest_migo.transcription.worker.runners.nemo_loading import reject_unsafe_config


@pytest.mark.parametrize(
    "config",
    [
        {"target": "builtins.print"},
        {"encoder": {"layers": [{"_target_": "builtins.print"}]}},
        {"tokenizer": {"_target_": "nemo.collections.common.tokenizers.AutoTokenizer"}},
        {"tokenizer": {"hf_kwargs": {"trust_remote_code": True}}},
        {"name": "${oc.env:HOME}"},
    ],
)
def test_config_that_executes_code_is_rejected(config):
    with pytest.raises(ModelError, match="trust_checkpoint"):
        reject_unsafe_config(config)
