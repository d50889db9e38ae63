import subprocess
import sys

from pytest_migo.results.history import read_past_results, read_trend, record_run
from tests.support.past_runs import create_results
from tests.support.paths import REPOSITORY_ROOT


def start_writer(path, code):
    imports = (
        "import os, sys, pathlib\nfrom pytest_migo.results import history\n"
        "from tests.support.past_runs import create_results\npath = pathlib.Path(sys.argv[1])\n"
    )
    return subprocess.Popen(
        [sys.executable, "-c", imports + code, path],
        cwd=REPOSITORY_ROOT,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )


def test_concurrent_first_runs_are_all_recorded(tmp_path):
    path = tmp_path / ".migo" / "history.sqlite"
    code = (
        "print(flush=True); sys.stdin.read()\n"
        "for _ in range(10): history.record_run(path, create_results())"
    )
    writers = [start_writer(path, code) for _ in range(4)]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    for writer in writers:
        with writer:
            assert writer.wait() == 0
    assert [point.run for point in read_trend(path, "calls")] == list(range(1, 41))


def test_transaction_of_a_killed_writer_is_rolled_back(tmp_path):
    path = tmp_path / "history.sqlite"
    record_run(path, create_results())
    size = path.stat().st_size
    code = (
        "with history.open_for_writing(path) as database:\n"
        "    history.insert_row(database, 'runs', id='killed', time='', outline=1)\n"
        "    history.store_blob(database, os.urandom(5_000_000))\n"
        "    print(flush=True); sys.stdin.read()\n"
    )
    with start_writer(path, code) as writer:
        writer.stdout.readline()
        assert path.stat().st_size > size
        writer.kill()
    assert read_past_results(path, "last") == create_results()
    assert record_run(path, create_results()) == 2
