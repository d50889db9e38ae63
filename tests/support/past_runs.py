"""Builds the results of small runs."""

from pytest_migo.metrics.case_result import group_cases
from pytest_migo.results.conversion import convert_to_case_record, create_aggregate_record
from pytest_migo.results.schema import PlanRecord, Provenance, Results, RunRecord
from tests.support.paired_cases import align_case

REFERENCE = "please block my credit card"


def create_run_record(cases, model="candidate", plan="calls", role="candidate"):
    groups = group_cases(cases, lambda case: case.group)
    return RunRecord(
        plan=plan,
        model=model,
        role=role,
        identity={"weights": f"{model}-digest"},
        normalizer="standard",
        overall=create_aggregate_record(cases),
        categories={name: create_aggregate_record(members) for name, members in groups.items()},
        cases=tuple(map(convert_to_case_record, cases)),
    )


def create_results(
    hypothesis=REFERENCE, *, run_id="abc", model="candidate", plan="calls", digest="d", **fields
):
    cases = [
        align_case(
            reference=REFERENCE, hypothesis=hypothesis, category="phone", metadata={"note": "né"}
        ),
        align_case(reference=REFERENCE, hypothesis=REFERENCE, category="studio"),
    ]
    defaults = {
        "passed": True,
        "provenance": Provenance(run_id=run_id, time="2027-01-02T10:00:00Z", commit="c0ffee" * 6),
        "plans": (PlanRecord(name=plan, digest=digest, sizes={"phone": 1, "studio": 1}),),
        "runs": (create_run_record(cases, model, plan),),
    }
    return Results(**defaults | fields)
