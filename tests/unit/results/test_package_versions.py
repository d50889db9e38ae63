from pytest_migo.results.package_versions import find_version_differences


def create_identity(python, **packages):
    libraries = {"Nemo_Toolkit": packages["nemo-toolkit"]}
    return {"libraries": libraries, "environment": {"python": python, "packages": packages}}


def test_differences_list_libraries_first_and_omit_equal_and_unshared_packages():
    identities = [
        create_identity("3.12", **{"av": "1", "nemo-toolkit": "2", "numpy": "2", "old": "1"}),
        create_identity("3.13", **{"av": "2", "nemo-toolkit": "3", "numpy": "2"}),
        {"libraries": {"nemo_toolkit": "4"}},
        {"libraries": None, "environment": "malformed"},
    ]
    assert list(find_version_differences(identities).items()) == [
        ("nemo-toolkit", ["2", "3", "4", None]),
        ("Python", ["3.12", "3.13", None, None]),
        ("av", ["1", "2", None, None]),
    ]
