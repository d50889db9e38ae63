"""Locates, loads and modifies NeMo and ESPnet checkpoints in the test process."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import yaml

from pytest_migo.plan.plan import ModelEntry
from pytest_migo.transcription.backend import Setup
from pytest_migo.transcription.models import locate_model
from pytest_migo.transcription.registry import find_backend
from pytest_migo.transcription.settings import Settings
from pytest_migo.transcription.specs import parse_model
from tests.support.toolkits.card_speech import read_clips

# The reference of the clip that `transcribe_example` uses.
EXAMPLE_TEXT = "seven of clubs"


class UnpickleMarker:
    """Creates the directory `path` when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.mkdir, (self.path, 0o777, True, True)


def locate_spec(spec, directory, offline=False, **options):
    entry = ModelEntry(spec=spec, directory=directory, options=options)
    settings = Settings(cache=directory / "cache", device="cpu", offline=offline)
    return locate_model(parse_model(entry), settings)


def load_model(model):
    lookup = model.lookup
    setup = Setup(
        located=model.located,
        directory=lookup.directory,
        options=lookup.options,
        cache=lookup.cache,
        device="cpu",
        cores=1,
    )
    return find_backend(model.spec.backend)(setup)


def transcribe_example(model):
    samples, _ = read_clips()[2]
    return load_model(model).transcribe([samples], "en")[0]


def extract_archive(archive, output_directory):
    if archive.suffix == ".zip":
        shutil.unpack_archive(archive, output_directory)
    else:
        shutil.unpack_archive(archive, output_directory, "tar", filter="data")
    return output_directory


@contextmanager
def edit_yaml(path):
    """Yield the parsed content of `path`, and write it back after the block."""
    content = yaml.safe_load(path.read_bytes())
    yield content
    path.write_text(yaml.safe_dump(content))


def create_hub_snapshot(monkeypatch, hub_cache, repository, branch, commit):
    """Create and return an empty snapshot directory in the Hub client's cache."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(hub_cache))
    directory = hub_cache / f"models--{repository.replace('/', '--')}"
    (directory / "refs").mkdir(parents=True, exist_ok=True)
    (directory / "refs" / branch).write_text(commit)
    (directory / "snapshots" / commit).mkdir(parents=True)
    return directory / "snapshots" / commit
