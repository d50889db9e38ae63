import pytest

from pytest_migo.core.errors import UsageError
from pytest_migo.readers.word_lists import read_word_list


def test_word_list_has_one_entry_per_line(write_file):
    path = write_file("words.txt", "\ufeff# products\r\nAcme\r\n\r\n credit  card \r\n#1\r\nAcme")
    assert read_word_list(path, file_kind="keyword list") == ("Acme", "credit card", "#1")
    with pytest.raises(UsageError, match="this keyword list is empty"):
        read_word_list(write_file("none.txt", "\n"), file_kind="keyword list")
