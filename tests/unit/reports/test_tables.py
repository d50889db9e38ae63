from dataclasses import replace

from pytest_migo.reports.markdown import render_markdown_summary
from pytest_migo.reports.terminal import render_summary_lines
from tests.support.past_runs import create_results


def test_totals_table_shows_engine_and_device():
    results = create_results()
    run = replace(results.runs[0], identity={"engine": "openvino", "device": "cpu"})
    results = replace(results, runs=(run,))
    rows = [line.split() for line in render_summary_lines(results)]
    assert ["|", "engine", "openvino"] in rows
    assert ["|", "device", "cpu"] in rows
    assert "| engine | openvino |\n| device | cpu |" in render_markdown_summary(results)
