import pytest


@pytest.fixture(scope="session", autouse=True)
def _reproducible_examples():
    """Hypothesis draws constants from the imported modules, which differ between xdist workers."""
    with pytest.MonkeyPatch.context() as patch:
        target = "hypothesis.internal.conjecture.providers.is_local_module_file"
        patch.setattr(target, lambda _path: False, raising=False)
        yield
