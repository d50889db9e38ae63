import pytest

from pytest_migo.support.file_states import get_file_state
from pytest_migo.support.hashing import hash_bytes
from pytest_migo.transcription.caching.input_chain import ROOT_NODE_ID, InputChain, InputDigests
from pytest_migo.transcription.worker.protocol import FileRead


def create_chain(directory, nodes):
    return InputChain(directory, directory / ".cache", nodes.get, nodes.__setitem__)


def write_input(path, content):
    path.write_text(content)
    return FileRead(path, get_file_state(path))


def test_extending_mapping_leaves_ancestors_and_siblings_unchanged():
    root = InputDigests([], {})
    parent = root.add_digests({"a": "1"})
    first_child, second_child = parent.add_digests({"b": None}), parent.add_digests({"c": "3"})
    assert (root, parent, "b" in parent) == ({}, {"a": "1"}, False)
    assert (first_child, second_child) == ({"a": "1", "b": None}, {"a": "1", "c": "3"})
    assert first_child.add_digests({"b": None}) is first_child


@pytest.mark.parametrize("is_same_node", [False, True])
def test_file_read_in_two_versions_matches_neither(tmp_path, is_same_node):
    chain = create_chain(tmp_path, nodes := {})
    reads, node_id = [write_input(tmp_path / "data", "old")], ROOT_NODE_ID
    if not is_same_node:
        node_id = chain.append_reads(node_id, [reads.pop()], is_reusable=True)
    reads.append(write_input(tmp_path / "data", "newer"))
    node_id = chain.append_reads(node_id, reads, is_reusable=True)
    digests = chain.get_digests(node_id)
    assert digests["data"] not in (hash_bytes(b"old"), hash_bytes(b"newer"), None)
    assert create_chain(tmp_path, nodes).get_digests(node_id) == digests
    assert not create_chain(tmp_path, nodes).is_valid(node_id)


def test_missing_ancestor_invalidates_node(tmp_path):
    chain = create_chain(tmp_path, nodes := {})
    parent_id = chain.append_reads(
        ROOT_NODE_ID, [write_input(tmp_path / "a", "1")], is_reusable=True
    )
    node_id = chain.append_reads(parent_id, [write_input(tmp_path / "b", "2")], is_reusable=True)
    assert create_chain(tmp_path, nodes).is_valid(node_id)
    del nodes[parent_id]
    assert create_chain(tmp_path, nodes).get_digests(node_id) is None
    assert not create_chain(tmp_path, nodes).is_valid(node_id)
