"""Times large plans of saved transcripts against empty tests, and the inactive plugin.

    python benchmarks/scale.py [idle] [cases] [scaling] [html] [commands]

The texts are segments of the Earnings-21 calls under MIGO_TEST_DATA.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import pytest_migo

WORDS_PER_CASE = 18
GATE_OPTIONS = [
    "--migo-plan=plan.yaml",
    "--junitxml=junit.xml",
    "--migo-model=a=transcripts:amazon.jsonl",
]
BASELINE_OPTION = "--migo-baseline=b=transcripts:rev-kaldi.jsonl"


def time_pytest(directory, *arguments):
    shutil.rmtree(directory / ".migo", ignore_errors=True)
    return time_module(directory, "pytest", "-q", *arguments)


def time_module(directory, *arguments):
    """Return the wall-clock seconds and the peak megabytes of a `python -m` process."""
    start_time = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", *arguments], cwd=directory, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if (exit_code := os.waitstatus_to_exitcode(status)) not in (0, 1):
        sys.exit(f"`python -m {' '.join(arguments)}` exited with code {exit_code}.")
    return time.perf_counter() - start_time, usage.ru_maxrss / 1024


def time_commands(directory, commands, round_count):
    times = [
        [time_pytest(directory, *command)[0] for command in commands] for _ in range(round_count)
    ]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def read_rows(name):
    lines = (Path(os.environ["MIGO_TEST_DATA"]) / "earnings21" / name).read_text().splitlines()
    return {row["id"]: row for row in map(json.loads, lines)}


def iter_clips():
    """Yield a manifest row of WORDS_PER_CASE words, and its hypothesis by system."""
    systems = {name: read_rows(f"{name}.jsonl") for name in ("amazon", "rev-kaldi")}
    for call_id, row in read_rows("references.jsonl").items():
        words, word_slots = row["text"].split(), {}
        for name, outputs in systems.items():
            hypothesis = outputs[call_id]["pred_text"]
            word_slots[name] = [[word] for word in words] + [[]]
            score = pytest_migo.score(
                reference=row["text"].lower(), hypothesis=hypothesis.lower(), normalizer="none"
            )
            for edit in score.edits:
                if edit.kind == "I":
                    word_slots[name][edit.position].insert(-1, edit.hypothesis)
                else:
                    word_slots[name][edit.position][-1] = edit.hypothesis
        for start in range(0, len(words), WORDS_PER_CASE):
            word_range = slice(start, start + WORDS_PER_CASE)
            texts = {
                name: " ".join(word for slot in slots[word_range] for word in slot if word)
                for name, slots in word_slots.items()
            }
            yield (
                {
                    "category": row["category"],
                    "speaker": call_id,
                    "text": " ".join(words[word_range]),
                },
                texts,
            )


def write_plan(directory, case_count):
    rows = list(islice(cycle(iter_clips()), case_count))
    files = {"cases": [row for row, _ in rows]}
    files |= {name: [{"pred_text": texts[name]} for _, texts in rows] for name in rows[0][1]}
    for name, lines in files.items():
        json_lines = (
            json.dumps({"id": f"c{index}", **line}) + "\n" for index, line in enumerate(lines)
        )
        (directory / f"{name}.jsonl").write_text("".join(json_lines))
    (directory / "plan.yaml").write_text(
        "thresholds: {wer: 60%}\ncases: [{manifest: cases.jsonl}]\n"
    )
    return rows


def write_empty_tests(directory, case_count):
    (directory / "test_empty.py").write_text(
        "import pytest\n"
        f"@pytest.mark.parametrize('index', range({case_count}))\ndef test_empty(index): pass\n"
    )


def measure_idle(directory):
    write_empty_tests(directory, 1)
    enabled_seconds, disabled_seconds = time_commands(
        directory, [[], ["-p", "no:pytest_migo.plugin"]], round_count=21
    )
    print(
        f"idle plugin: {enabled_seconds * 1000:.0f} ms against "
        f"{disabled_seconds * 1000:.0f} ms without it"
    )


def measure_cases(directory):
    write_plan(directory, 10_000)
    write_empty_tests(directory, 10_000)
    gate_seconds, empty_seconds = time_commands(
        directory, [GATE_OPTIONS, ["--junitxml=junit.xml"]], round_count=3
    )
    print(
        f"10,000 cases: {gate_seconds:.1f} s; empty tests {empty_seconds:.1f} s; "
        f"{gate_seconds / empty_seconds:.2f} times"
    )


def measure_scaling(directory):
    write_plan(directory, 10_000)
    small_seconds, _ = time_pytest(directory, *GATE_OPTIONS)
    write_plan(directory, 100_000)
    large_seconds, megabytes = time_pytest(directory, *GATE_OPTIONS)
    print(
        f"100,000 cases: {large_seconds:.1f} s, "
        f"{large_seconds / small_seconds:.1f} times 10,000; {megabytes:,.0f} MB"
    )


def measure_html(directory):
    from playwright.sync_api import sync_playwright

    from pytest_migo.reports.html.page import render_html_report
    from pytest_migo.results.files import read_results

    write_plan(directory, 10_000)
    run_seconds, _ = time_pytest(directory, *GATE_OPTIONS, BASELINE_OPTION)
    report_directory = directory / ".migo/report"
    results = read_results(report_directory / "results.json")
    start_time = time.perf_counter()
    megabytes = len(render_html_report(results, report_directory)) / 2**20
    render_seconds = time.perf_counter() - start_time
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start_time = time.perf_counter()
        page.goto((report_directory / "report.html").as_uri())
        page.click("#case-table tbody button")
        open_seconds = time.perf_counter() - start_time
    print(
        f"report of 10,000 cases and two models: {megabytes:.1f} MB; a case is open after "
        f"{open_seconds:.2f} s; writing adds "
        f"{render_seconds / (run_seconds - render_seconds):.1%} to a run of {run_seconds:.1f} s"
    )


def measure_commands(directory):
    """Time each command on 100 and on 10,000 cases, to detect superlinear growth."""
    pytest_command = ["pytest", "-q", *GATE_OPTIONS]
    shard_paths = [f"shards/results-{shard}-of-2.json" for shard in (1, 2)]
    migo_command = ["pytest_migo"]
    commands = {
        "pytest, one model": [*pytest_command, "--migo-save-baseline=base.json"],
        "pytest, saved baseline": [*pytest_command, "--migo-baseline=base.json"],
        "pytest -n 2": [*pytest_command, "-n2"],
        "pytest, shard 1/2": [*pytest_command, "--migo-shard=1/2", "--migo-report=shards"],
        "pytest, shard 2/2": [*pytest_command, "--migo-shard=2/2", "--migo-report=shards"],
        "migo merge": [*migo_command, "merge", *shard_paths],
        "migo compare": [*migo_command, "compare", "base.json", "last"],
        "migo report": [*migo_command, "report"],
        "migo history": [*migo_command, "history"],
        "migo audit": [*migo_command, "audit", "base.json"],
        "migo init": [*migo_command, "init", "cases.jsonl", "--force", "--output=new.yaml"],
        "migo score": [*migo_command, "score", "cases.jsonl", "amazon.jsonl"],
        "migo score --cer": [*migo_command, "score", "cases.jsonl", "amazon.jsonl", "--cer"],
        "migo --help": [*migo_command, "--help"],
    }
    times = {name: [] for name in (*commands, "pytest_migo.score, in a loop")}
    for case_count in (100, 10_000):
        rows = write_plan(directory, case_count)
        shutil.rmtree(directory / ".migo", ignore_errors=True)
        for name, command in commands.items():
            times[name].append(time_module(directory, *command)[0])
        start_time = time.perf_counter()
        for row, texts in rows:
            pytest_migo.score(reference=row["text"], hypothesis=texts["amazon"])
        times["pytest_migo.score, in a loop"].append(time.perf_counter() - start_time)
    for name, (small_seconds, large_seconds) in times.items():
        print(f"{name:30} 100 cases {small_seconds:5.2f} s, 10,000 cases {large_seconds:5.2f} s")


if __name__ == "__main__":
    benchmarks = {
        function.__name__.removeprefix("measure_"): function
        for function in (
            measure_idle,
            measure_cases,
            measure_scaling,
            measure_html,
            measure_commands,
        )
    }
    for name in sys.argv[1:] or benchmarks:
        with tempfile.TemporaryDirectory() as temporary_directory:
            benchmarks[name](Path(temporary_directory))
