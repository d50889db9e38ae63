from dataclasses import replace

import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.evaluation.merging import read_shards
from pytest_migo.plan.plan import Rules
from pytest_migo.results.files import write_results
from tests.support.past_runs import create_results


def write_shard(directory, index, identity, thresholds=None, **run_fields):
    results = create_results(shard=(index, 2))
    rules = Rules(thresholds={"phone": thresholds or {}, "studio": {}})
    plans = (replace(results.plans[0], rules=rules),)
    runs = (replace(results.runs[0], identity=identity, **run_fields),)
    write_results(replace(results, plans=plans, runs=runs), directory / f"{index}.json")
    return directory / f"{index}.json"


@pytest.mark.parametrize("key", ["dependencies_digest", "version"])
def test_changed_model_files_are_named_as_the_cause(tmp_path, key):
    identity = {"dependencies_digest": "a", "version": "a"}
    paths = [write_shard(tmp_path, 1, identity), write_shard(tmp_path, 2, identity | {key: "b"})]
    with pytest.raises(UsageError, match=r"2\.json .* models") as error:
        read_shards(paths, [])
    assert ("files of the model candidate changed" in str(error.value)) == (
        key == "dependencies_digest"
    )


def test_shard_with_an_unregistered_threshold_is_rejected(tmp_path):
    with pytest.raises(UsageError, match=r"1\.json"):
        read_shards([write_shard(tmp_path, 1, {}, {"no_such_metric": 0.1})], [])


@pytest.mark.parametrize(
    ("first", "second"), [(("a", "b"), ()), (("a",), ("b",)), ((None,), ("a",))]
)
def test_two_digests_of_a_model_input_are_rejected(tmp_path, first, second):
    paths = [
        write_shard(tmp_path, index, {}, input_digests={"w.bin": digests})
        for index, digests in enumerate((first, second), 1)
    ]
    with pytest.raises(UsageError, match=r"w\.bin in .*1\.json"):
        read_shards(paths, [])
