"""Locates NeMo checkpoints without importing NeMo."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pytest_migo.core.errors import UsageError, format_suggestion
from pytest_migo.support.filesystem import write_atomically
from pytest_migo.support.hashing import hash_value
from pytest_migo.transcription.backend import Located, Lookup
from pytest_migo.transcription.backends.toolkit_options import (
    read_model_card_languages,
    resolve_languages,
)
from pytest_migo.transcription.checkpoints import locate_checkpoint
from pytest_migo.transcription.published import fetch_checkpoint
from pytest_migo.transcription.registry import get_installed_versions
from pytest_migo.transcription.worker.runners.archives import validate_archive
from pytest_migo.transcription.worker.runners.nemo_loading import CONFIG_FILE

_HUB_PATTERNS = ("*.nemo", "README.md", CONFIG_FILE, "model_weights.ckpt", "*.model", "*vocab*")

_LIST_MODELS_SCRIPT = """
import json
from nemo.collections.asr.models import ASRModel
urls = {
    name: model.location
    for model in ASRModel.list_available_models()
    for name in [model.pretrained_model_name, *(model.aliases or [])]
}
print("\\nmodels:", json.dumps(urls))
"""


def locate_nemo_checkpoint(lookup: Lookup) -> Located:
    """Resolve `lookup.target` as a local path, a name in NeMo's model list, or a Hub id."""
    path = lookup.directory / os.path.expanduser(lookup.target)
    declared_codes: list[str] = []
    if os.path.exists(path) or lookup.target.endswith(".nemo"):
        located = locate_checkpoint(replace(lookup, target=str(_select_checkpoint(path))))
    elif re.fullmatch(r"[\w.-]+", lookup.target):
        located, declared_codes = _locate_named_model(lookup)
    else:
        located, declared_codes = _locate_hub_model(lookup)
    validate_archive(Path(located.location), "a .nemo archive")
    return replace(located, languages=resolve_languages(lookup.options, declared_codes))


def _locate_named_model(lookup: Lookup) -> tuple[Located, list[str]]:
    """Download a model in NeMo's model list. Also return the language codes in its name."""
    name, urls = lookup.target, _get_model_urls(lookup)
    if name not in urls:
        raise UsageError(
            f"'{name}' is neither a path in {lookup.directory} nor a name in NeMo's model list. "
            + format_suggestion(name, urls)
        )
    path = fetch_checkpoint(urls[name], lookup)
    located = locate_checkpoint(replace(lookup, target=str(path.absolute())))
    # For example, stt_en_... is English, and stt_enes_... is English and Spanish.
    match = re.match(r"stt_([a-z]{2})(es)?_", name)
    return located, [code for code in match.groups() if code] if match else []


def _locate_hub_model(lookup: Lookup) -> tuple[Located, list[str]]:
    """Download a Hub repository. Also return the language codes in its model card."""
    repository = lookup.target.partition("@")[0]
    if "@" in lookup.target and "/" not in lookup.target:
        raise UsageError(
            f"'{lookup.target}' has a revision, which NeMo's model list does not support. "
            f"Specify {repository}, or a Hub id such as OWNER/NAME@REVISION."
        )
    located = locate_checkpoint(lookup, patterns=_HUB_PATTERNS)
    snapshot_directory = Path(located.location)
    default_path = snapshot_directory / f"{repository.partition('/')[2]}.nemo"
    path = default_path if default_path.exists() else _select_checkpoint(snapshot_directory)
    return replace(located, location=str(path)), read_model_card_languages(snapshot_directory)


def _select_checkpoint(path: Path) -> Path:
    """Return `path` if it is a file or an extracted checkpoint, else the only .nemo file in it."""
    if not path.is_dir() or (path / CONFIG_FILE).exists():
        return path.absolute()
    files = sorted(path.glob("*.nemo"))
    if len(files) != 1:
        file_names = ", ".join(file.name for file in files) or "none"
        raise UsageError(
            f"{path} must contain exactly one .nemo file, but has {file_names}. Specify the file."
        )
    return files[0].absolute()


def _get_model_urls(lookup: Lookup) -> dict[str, str]:
    """Map NeMo's model names to URLs. A subprocess lists them once for each NeMo version."""
    environment = lookup.environment
    version = get_installed_versions(["nemo_toolkit"], environment)["nemo_toolkit"]
    cache_path = lookup.cache / "checkpoints" / f"nemo-{hash_value(version)[:16]}.json"
    with suppress(OSError, ValueError):
        return dict(json.loads(cache_path.read_bytes()))
    # -I and -P prevent a `nemo` directory in the working directory from shadowing the toolkit.
    interpreter = [str(environment.executable), "-I"] if environment else [sys.executable, "-P"]
    process = subprocess.run([*interpreter, "-c", _LIST_MODELS_SCRIPT], capture_output=True)
    match = re.search(rb"^models: (.*)", process.stdout, re.MULTILINE)
    if not match:
        reason = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise UsageError(f"Cannot list NeMo's models ({reason}). Reinstall the 'nemo' extra.")
    write_atomically(cache_path, match[1])
    return dict(json.loads(match[1]))
