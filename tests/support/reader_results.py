from pytest_migo.core.errors import CaseError
from pytest_migo.readers.manifest import read_manifest
from pytest_migo.readers.saved_output import read_saved_output


def match_hypotheses(path, *cases):
    """Return each case's hypothesis text in the saved output at `path`, or None for an error."""
    matches = read_saved_output(path).match_cases(cases)
    results = [matches[case.key] for case in cases]
    return [None if isinstance(result, CaseError) else result.text for result in results]


def read_references(path, **options):
    return {case.id: case.reference_text for case in read_manifest(path, **options)}
