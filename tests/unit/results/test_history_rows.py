import json

import pytest
from click.testing import CliRunner

from pytest_migo.cli import main
from pytest_migo.results.history import record_run
from pytest_migo.results.schema import PlanRecord
from tests.support.past_runs import create_results


@pytest.fixture
def run_history(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / ".migo" / "history.sqlite"
    record_run(path, create_results(model="v1"))
    larger_plan = PlanRecord(
        name="calls", digest=create_results().plans[0].digest, sizes={"phone": 3}
    )
    record_run(path, create_results("", model="v2", plans=(larger_plan,), passed=None))
    record_run(path, create_results("please block my card", model="v3\x1b[2J", passed=False))
    record_run(path, create_results(model="v4", digest="more cases"))
    return lambda *arguments: CliRunner().invoke(main, ["history", *arguments])


def test_a_category_is_shown_across_versions(run_history):
    lines = run_history("phone").output.splitlines()
    assert lines[0] == "calls: phone"
    assert [line.split()[4:] for line in lines[2:]] == [
        ["v1", "0.00%", "passed"],
        ["v2", "100.00%", "incomplete", "partial"],
        ["v3", "[2J", "20.00%", "+20.00", "failed"],
        ["v4", "0.00%", "passed", "plan", "changed"],
    ]


def test_json_output_has_the_latest_runs(run_history):
    rows = json.loads(run_history("--json", "--limit", "2").output)
    assert [(row["run"], row["wer"], row["change"]) for row in rows] == [
        (3, 0.1, 0.1),
        (4, 0, None),
    ]
    assert len(json.loads(run_history("--json", "--model", "v1").output)) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["phon"], "Did you mean 'phone'?"),
        (["--plan", "call"], "Did you mean 'calls'?"),
        (["--model", "v9"], "has no model 'v9'"),
        (["--history", "none.sqlite"], "no runs yet"),
    ],
)
def test_unknown_names_are_usage_errors(run_history, arguments, message):
    result = run_history(*arguments)
    assert result.exit_code == 4
    assert message in result.output
