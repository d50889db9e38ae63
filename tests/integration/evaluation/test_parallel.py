"""Large inputs are scored in a process pool, without side effects on the calling process."""

import multiprocessing
import os
import threading

import pytest

from pytest_migo.evaluation.parallel import MIN_CHARACTERS_PER_PROCESS, map_in_processes
from tests.support.project import SENTENCE, add_errors

CHARACTER_COUNTS = [MIN_CHARACTERS_PER_PROCESS] * 4
FUNCTIONS = """
import os, threading, time
lock = threading.Lock()

def get_process_id(parent_id):
    if os.getpid() == parent_id:
        time.sleep(0.5)  # lets the executor dispatch the first chunk
    else:
        assert not lock.locked()
    return os.getpid()

def exit_in_worker(parent_id):
    return get_process_id(parent_id) if os.getpid() == parent_id else os._exit(1)
"""


@pytest.fixture
def functions(tmp_path, monkeypatch):
    (tmp_path / "pool_functions.py").write_text(FUNCTIONS)
    monkeypatch.syspath_prepend(tmp_path)
    return __import__("pool_functions")


@pytest.fixture
def background_thread():
    stop_event = threading.Event()
    thread = threading.Thread(target=stop_event.wait)
    thread.start()
    yield
    stop_event.set()
    thread.join()


def test_process_with_threads_is_not_forked(functions, background_thread):
    start_method = multiprocessing.get_start_method(allow_none=True)
    with functions.lock:
        process_ids = map_in_processes(
            functions.get_process_id, [os.getpid()] * 4, CHARACTER_COUNTS, max_processes=2
        )
    assert len(set(process_ids)) == 2
    assert multiprocessing.get_start_method(allow_none=True) == start_method


def test_chunks_of_a_dead_worker_run_in_this_process(functions):
    items = [os.getpid()] * 4
    assert (
        map_in_processes(functions.exit_in_worker, items, CHARACTER_COUNTS, max_processes=2)
        == items
    )


def test_results_keep_the_order_of_the_items():
    assert map_in_processes(str.upper, "abcd", CHARACTER_COUNTS, max_processes=2) == list("ABCD")


def test_small_input_starts_no_process():
    assert map_in_processes(lambda _: os.getpid(), "ab", [10, 10]) == [os.getpid()] * 2


def test_unguarded_main_script_runs_once(project):
    text = " ".join([SENTENCE] * 500)
    ids = [str(index) for index in range(2 * MIN_CHARACTERS_PER_PROCESS // len(text) + 1)]
    project.write_rows("cases.jsonl", [{"id": case_id, "text": text} for case_id in ids])
    project.write_plan(normalizer="none", cases=[{"manifest": "cases.jsonl"}])
    model = project.write_saved_output("m", dict.fromkeys(ids, add_errors(1, text)))
    project.write_file(
        "main.py",
        "import pytest, threading\n"
        "threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
        "print('started', file=open('starts.log', 'a'), flush=True)\n"
        f"raise SystemExit(pytest.main(['--migo-plan=plan.yaml', '--migo-model={model}']))",
    )
    assert project.run_python("main.py").code == 0
    assert project.read_log("starts") == ["started"]
    serial_runs = project.read_results()["runs"]
    assert project.run_gate(f"--migo-model={model}").code == 0
    assert project.read_results()["runs"] == serial_runs
