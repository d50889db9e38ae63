"""`CaseResult`, as scoring processes exchange it."""

import pickle

from pytest_migo.alignment.counts import Edit
from pytest_migo.core.transcript import Transcript
from pytest_migo.metrics.case_result import CaseResult
from pytest_migo.metrics.measurements import Ratio


def test_pickling_preserves_the_fields_and_the_type_of_edits():
    result = CaseResult(
        id="a",
        category="calls",
        status="scored",
        reference=Transcript("yes"),
        edits=(Edit("S", 0, "yes", "no", 0, 3, 0, 2),),
        metrics={"wer": Ratio(1, 1)},
    )
    restored_result = pickle.loads(pickle.dumps(result))
    assert restored_result == result
    assert restored_result.edits[0].hypothesis == "no"
