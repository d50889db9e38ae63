"""End-to-end pytest runs with NeMo and ESPnet models."""

import json
import re
import shutil

import pytest

from tests.support.toolkits.card_speech import list_clips
from tests.support.toolkits.environments import get_toolkit_python

pytestmark = pytest.mark.creates_environment
nemo, espnet = pytest.mark.nemo, pytest.mark.espnet


@pytest.fixture
def run_plan(pytester, toolkit_directory):
    cache = toolkit_directory / "cache"
    cases = [
        {"audio": str(path), "id": f"c{number}", "text": text}
        for number, (path, text) in enumerate(list_clips(), 1)
    ]

    def run_plan(spec, *arguments):
        plan = {"thresholds": {"wer": "5%"}, "cases": cases}
        pytester.makefile(".yaml", plan=json.dumps(plan))
        return pytester.runpytest_subprocess(
            "--migo-plan=plan.yaml",
            f"--migo-cache={cache}",
            "--migo-refresh",
            f"--migo-model={spec}",
            *arguments,
        )

    return run_plan


@pytest.fixture(autouse=True)
def _create_environments(request, toolkit_directory):
    """This precedes the fixtures that replace the home directory and the proxy."""
    for toolkit in ("nemo", "espnet"):
        if request.node.get_closest_marker(toolkit):
            get_toolkit_python(toolkit, toolkit_directory / "cache")


def get_output(result):
    """Return stdout and stderr with normalized whitespace."""
    return " ".join(f"{result.stdout}\n{result.stderr}".split())


@pytest.mark.parametrize(
    ("backend", "file_name"),
    [
        pytest.param("nemo", "transducer.nemo", marks=nemo),
        pytest.param("espnet", "conformer.zip", marks=espnet),
    ],
)
def test_truncated_checkpoint_fails_run(run_plan, pytester, get_tiny_model, backend, file_name):
    path = pytester.path / f"my {file_name}"
    content = get_tiny_model(file_name).read_bytes()
    path.write_bytes(content[: len(content) // 2])
    result = run_plan(f"{backend}:{path.name}")
    assert result.ret in (1, 4)
    assert re.search(r"(is|are) corrupt", get_output(result))
    assert "Traceback" not in get_output(result)


@pytest.mark.parametrize(
    ("alias", "hostname", "misspelled_spec"),
    [
        pytest.param(
            "nemo-xl", "api.ngc.nvidia.com", "nemo:stt_en_conformer_transducer_xlarg", marks=nemo
        ),
        pytest.param("espnet-conformer", "zenodo.org", "espnet:jv_openslr3", marks=espnet),
    ],
)
def test_alias_resolves_to_download_url(run_plan, file_server, alias, hostname, misspelled_spec):
    result = run_plan(alias)
    assert result.ret == 4
    assert get_output(result).count(f"could not be downloaded from {hostname}") == 1
    assert file_server.requested_paths == [f"{hostname}:443"]

    for result, message in [
        (run_plan(alias, "--migo-offline"), "has not been downloaded"),
        (run_plan(misspelled_spec), f"Did you mean '{misspelled_spec.partition(':')[2]}"),
    ]:
        assert result.ret == 4
        assert message in get_output(result)
    assert len(file_server.requested_paths) == 1


@nemo
@espnet
def test_nemo_model_is_gated_against_espnet_model(run_plan, pytester, get_tiny_model):
    for name in ("transducer.nemo", "conformer.zip"):
        shutil.copy(get_tiny_model(name), pytester.path / f"my {name}")
    result = run_plan("nemo:my transducer.nemo", "--migo-baseline=espnet:my conformer.zip", "-s")
    assert result.ret == 0
    assert not any(
        log_text in get_output(result) for log_text in ("[NeMo ", "OneLogger", "Flash Attention")
    )
    results = json.loads((pytester.path / ".migo/report/results.json").read_text())
    assert results["passed"] is True
    assert results["comparisons"]
    assert {
        (run["identity"]["backend"], run["overall"]["errors"], len(run["cases"]))
        for run in results["runs"]
    } == {("nemo", 0, 5), ("espnet", 0, 5)}
