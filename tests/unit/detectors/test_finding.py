from pytest_migo.detectors.finding import FindingKind


def test_finding_kinds_have_released_values():
    assert set(FindingKind) == {"taboo", "loop", "invented", "dropped", "bad_reference"}
