"""`nemo:NAME_ID_OR_PATH`: NVIDIA NeMo's transducer, CTC, hybrid and prompted models."""

from pytest_migo.plan.plan import EnvironmentSpec
from pytest_migo.transcription.backend import Backend, Located, Lookup
from pytest_migo.transcription.backends.nemo.checkpoints import locate_nemo_checkpoint
from pytest_migo.transcription.backends.toolkit_options import ToolkitOptions
from pytest_migo.transcription.worker.runners.nemo import NemoRunner


class NemoBackend(NemoRunner, Backend):
    options_type = ToolkitOptions
    requires = ("nemo_toolkit", "torch")
    extra = "nemo"
    uses_device = True
    runner_type = NemoRunner
    # Without its bound, uv backtracks to a numba that predates Python 3.13.
    # NeMo 3.0 uses `torch.jit.script`, which torch 2.16 lacks. ESPnet has the same limit.
    default_environment = EnvironmentSpec(
        python=">=3.12,<3.14", packages=("nemo_toolkit[asr]>=3", "numba>=0.68", "torch<2.15")
    )

    @classmethod
    def locate(cls, lookup: Lookup) -> Located:
        return locate_nemo_checkpoint(lookup)
