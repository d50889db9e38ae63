import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest

from pytest_migo.core.errors import (
    CaseError,
    MigoError,
    ModelError,
    UsageError,
    create_missing_extra_error,
)
from pytest_migo.plan.plan import EnvironmentSpec
from pytest_migo.support.file_states import FileState
from pytest_migo.transcription.environments.creation import find_uv
from pytest_migo.transcription.models import create_setup
from pytest_migo.transcription.ray.actor import WorkerActor
from pytest_migo.transcription.ray.cluster import create_manifest
from pytest_migo.transcription.transcript import TranscriptionJob
from pytest_migo.transcription.worker_messages import LoadRequest, Task
from tests.support.backend_contract import compute_wer, load_librispeech_clips
from tests.support.environments import create_venv, link_numpy, write_wheel
from tests.support.fake_models import get_expected_texts, get_outcomes, is_running, wait_until

pytestmark = pytest.mark.skipif(
    not find_spec("ray"), reason=str(create_missing_extra_error("This test", "ray"))
)


@pytest.fixture(scope="module")
def isolated_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    # Without this file, Ray's head node queries cloud metadata addresses, even with
    # usage statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.delenv("RAY_ADDRESS", raising=False)
        yield home


def test_invalid_address_raises_usage_error(harness, isolated_home):
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{unused_socket.getsockname()[1]}", "local"):
            with pytest.raises(UsageError, match="--migo-ray"):
                harness.locate_model(harness.write_model(), harness.create_settings(ray=address))


@pytest.fixture(scope="module")
def cluster(isolated_home):
    import ray

    assert ray.util.get_node_ip_address() == "127.0.0.1"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(isolated_home))
        patch.setenv("XDG_CACHE_HOME", str(isolated_home))
        resources = {"num_cpus": 2, "num_gpus": 0, "object_store_memory": 200 << 20}
        context = ray.init("local", include_dashboard=False, log_to_driver=False, **resources)
    yield context.address_info["gcs_address"]
    ray.shutdown()


@pytest.fixture
def no_shared_disk(monkeypatch):
    """Make the nodes require an upload, as if they had their own file systems."""
    states = {"/nonexistent/model": FileState(0, 0, 0, 0)}
    monkeypatch.setattr(
        "pytest_migo.transcription.ray.cluster.create_manifest",
        lambda files: create_manifest(files)._replace(states=states),
    )


def test_tasks_of_killed_actor_are_retried(harness, cluster):
    spec = harness.write_model(
        "time.sleep(0.1); assert n != 5", module_code="append_log('actors', os.getppid())"
    )
    transcriber = harness.open_transcriber(spec, harness.create_settings(ray=cluster))
    futures = transcriber.submit_jobs(harness.create_jobs(80))
    wait_until(lambda: len(harness.read_log("actors")) == 2 and harness.read_calls())
    os.kill(int(harness.read_log("actors")[0]), signal.SIGKILL)
    outcomes = get_outcomes(futures)
    assert isinstance(outcomes.pop(5), CaseError)
    assert outcomes == get_expected_texts(n for n in range(80) if n != 5)
    transcriber.close()
    wait_until(
        lambda: not any(map(is_running, harness.read_log("loads") + harness.read_log("actors")))
    )


def test_cluster_results_equal_local_results(harness, cluster, isolated_home, monkeypatch):
    monkeypatch.setenv("HOME", str(isolated_home))  # The cluster keeps its token there.
    spec = harness.write_model("if n % 3: return 'clap'")
    cases = [
        {"audio": job.audio.name, "text": f"clip {n}"}
        for n, job in enumerate(harness.create_jobs(9))
    ]
    (harness.directory / "plan.yaml").write_text(
        json.dumps({"thresholds": {"wer": "5%"}, "cases": cases})
    )
    outcomes = []
    for ray_options in ([], [f"--migo-ray={cluster}"]):
        arguments = ["-m", "pytest", "--migo-plan=plan.yaml", f"--migo-model={spec}", *ray_options]
        run = subprocess.run(
            [sys.executable, *arguments], cwd=harness.directory, capture_output=True
        )
        assert run.returncode == 1, (run.stdout + run.stderr).decode()
        results = json.loads((harness.directory / ".migo/report/results.json").read_text())
        outcomes.append((results["runs"][0]["overall"]["errors"], results["gates"]))
    assert outcomes[0] == outcomes[1]
    assert (outcomes[1][0], len(harness.read_calls())) == (12, 18)


def test_model_source_is_uploaded_to_nodes(harness, cluster, no_shared_disk, isolated_home):
    (harness.directory / "words.py").write_text("WORD = 'uploaded'")
    spec = harness.write_model("return f'{words.WORD} {ROOT}'", module_code="import words")
    (outcome,) = harness.run_jobs(
        spec, harness.create_jobs(1), harness.create_settings(ray=cluster)
    )
    assert outcome.startswith(f"uploaded {isolated_home}")
    assert not harness.read_calls()


def test_missing_engine_library_on_node_raises_model_error(harness, cluster, monkeypatch):
    source = """
    class Custom(Backend):
        @classmethod
        def select_engine(cls, options, device):
            return Engine(name="custom", requires=("custom",), extra="custom")
    """
    # The distribution `custom` is on this process's `sys.path` only.
    spec = harness.install_backend(monkeypatch, source) + ":x"
    (outcome,) = harness.run_jobs(
        spec, harness.create_jobs(1), harness.create_settings(ray=cluster)
    )
    assert isinstance(outcome, ModelError)
    assert "'custom': None" in str(outcome)
    assert "'custom': '1.0'" in str(outcome)


@pytest.mark.models
def test_local_checkpoint_is_uploaded_to_nodes(
    harness, cluster, no_shared_disk, isolated_home, data
):
    pytest.importorskip("openvino")
    checkpoint = Path(harness.locate_model("whisper-tiny").located.location)
    ((audio, text),) = load_librispeech_clips(data, count=1)
    jobs, settings = (
        [TranscriptionJob(audio=audio, language="en")],
        harness.create_settings(ray=cluster),
    )
    (outcome,) = harness.run_jobs(f"whisper:{checkpoint}", jobs, settings)
    assert compute_wer(reference=text, hypothesis=outcome) < 0.3
    assert list(isolated_home.glob("pytest-migo/shipped/*/weights/*/config.json"))


def test_actor_runs_model_in_existing_environment(harness, cluster):
    link_numpy(create_venv(harness.directory / "env"))
    spec, settings = harness.write_model("return sys.prefix"), harness.create_settings(ray=cluster)
    outcomes = harness.run_jobs(spec, harness.create_jobs(1), settings, environment="env")
    assert outcomes == [str(harness.directory / "env")]


@pytest.mark.skipif(not find_uv(), reason="needs the environments extra")
def test_node_creates_environment_with_resolved_versions(harness, wheel_directory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(harness.directory / "node"))
    spec = harness.write_model("return toolkit.TEXT", "import toolkit")
    model = harness.locate_model(spec, environment=EnvironmentSpec(packages=("toolkit",)))
    # The node has no copy of the environment, and a later version has been released.
    shutil.rmtree(model.lookup.environment.directory)
    write_wheel(wheel_directory, "toolkit", "3.0", {"toolkit.py": "TEXT = 'version 3.0'"})
    request = LoadRequest(
        backend_name="python",
        setup=create_setup(model.lookup, model.located, "cpu", 1),
        raw_options={},
        template="",
        environment=model.lookup.environment,
    )
    actor, manifest = WorkerActor(), create_manifest({})
    with pytest.raises(MigoError, match="no environment with the same packages"):
        actor.load_model(replace(request, is_offline=True), manifest)
    actor.load_model(request, manifest)
    wait_until(actor.poll_events)
    actor.send_task(Task(0, harness.create_job(1), "en"))
    events = []
    wait_until(lambda: events.extend(actor.poll_events()) or len(events) == 2)
    actor._process.kill_process()
    assert events[1].transcript.text == "version 2.0"
