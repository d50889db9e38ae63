"""`espnet:TAG_ID_OR_PATH`: an ESPnet2 ASR model, run by `Speech2Text`."""

from pydantic import Field

from pytest_migo.plan.plan import EnvironmentSpec
from pytest_migo.transcription.backend import Backend, Located, Lookup
from pytest_migo.transcription.backends.espnet.checkpoints import (
    locate_espnet_checkpoint,
)
from pytest_migo.transcription.backends.toolkit_options import ToolkitOptions
from pytest_migo.transcription.worker.runners.espnet import EspnetRunner


class EspnetOptions(ToolkitOptions):
    """The beam search defaults equal those of `Speech2Text`."""

    # Attention decoders lose alignment on audio much longer than their training utterances.
    max_seconds: float = Field(20.0, ge=2, le=3600)
    beam_size: int = Field(20, ge=1)
    ctc_weight: float | None = Field(None, ge=0, le=1)
    lm_weight: float = Field(1.0, ge=0, allow_inf_nan=False)
    penalty: float = Field(0.0, allow_inf_nan=False)


class EspnetBackend(EspnetRunner, Backend):
    options_type = EspnetOptions
    requires = ("espnet", "espnet_model_zoo", "torch")
    extra = "espnet"
    uses_device = True
    runner_type = EspnetRunner
    default_environment = EnvironmentSpec(
        python=">=3.12,<3.14",
        packages=("espnet>=202611", "espnet_model_zoo>=0.1.11", "numba>=0.68"),
    )

    @classmethod
    def locate(cls, lookup: Lookup) -> Located:
        return locate_espnet_checkpoint(lookup)
