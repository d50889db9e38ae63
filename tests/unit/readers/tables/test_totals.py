import pytest

from pytest_migo.core.errors import UsageError
from tests.support.reader_results import read_references


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("audio,text,duration\na.wav,x,1.5\nTotal,,1.5\n", {"a": "x"}),
        ("id,text\nu1,x\nGrand Total,\n", {"u1": "x"}),
        ("text;id;words\nx;u1;1\nSumme:;;1,0\n", {"u1": "x"}),
        ("id,text\nu1,x\ntotal,total\n", {"u1": "x", "total": "total"}),
        ("text,id\nTotal,17\n", {"17": "Total"}),
    ],
)
def test_totals_row_is_not_a_case(write_file, content, expected):
    assert read_references(write_file("m.csv", content)) == expected


def test_totals_label_among_word_ids_is_ambiguous(write_file):
    with pytest.raises(UsageError, match=r"m\.csv:3: 'Total' could be a totals row or a case"):
        read_references(write_file("m.csv", "id,text\ngreeting,x\nTotal,\n"))
