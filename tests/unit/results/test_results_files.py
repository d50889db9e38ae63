import json
import tracemalloc

import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.results.files import dump_results, read_results
from tests.support.past_runs import create_results


@pytest.mark.parametrize(
    ("head", "tail"),
    [
        (b"", b""),
        (b"some text\n" * 200_000, b"}"),
        (b'{"id": "a", "pred_text": "b"}\n' * 50_000, b"}"),
        (b"[" + b"1," * 1_000_000, b"}"),
        (b'{"format": 2, "runs": [' + b"{}," * 500_000, b""),
    ],
    ids=["zeros", "text", "JSON Lines", "array", "truncated"],
)
def test_large_invalid_file_is_rejected_without_loading_it(tmp_path, head, tail):
    with (path := tmp_path / "large.json").open("wb") as file:
        file.write(head)
        file.seek(2**27)
        file.write(tail or b"\0")
    tracemalloc.start()
    try:
        with pytest.raises(UsageError, match=r"large\.json"):
            read_results(path)
        assert tracemalloc.get_traced_memory()[1] < 2**26
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("encoding", "sort_keys"), [("utf-8", False), ("utf-16", True)])
def test_large_reformatted_results_are_read(tmp_path, encoding, sort_keys):
    results = create_results(problems=("é" * 3_000_000,))
    document = json.loads(dump_results(results))
    text = json.dumps(document, indent=1, sort_keys=sort_keys, ensure_ascii=False)
    (tmp_path / "results.json").write_text(f"{text}\n", encoding=encoding)
    assert read_results(tmp_path / "results.json") == results
