from pytest_migo.reports.messages import list_notices
from tests.support.saved_runs import run_gate


def test_keywords_absent_from_references_are_reported(project):
    project.write_plan(
        keywords=["Acme", "ACME!", "credit card", "Zyloprin"],
        cases=[{"id": "a", "text": "Acme sells Zyloprim"}, {"id": "b", "text": "my credit card"}],
    )
    results = run_gate(project, {"a": "acme sells Zyloprin", "b": "my card"}, baseline="none")
    assert results.runs[0].unused_keywords == ("Zyloprin",)
    assert any(line.endswith(": Zyloprin.") for line in list_notices(results))
