import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backporter_api import ExecutorError
from backporter_executor.git import store as store_module
from backporter_executor.git.objects import FILE, Entry

# Names on either side of "/" in byte order, where Git's sorting of folders is easy to get wrong.
PATHS = st.sets(st.sampled_from(["a.c", "a-b", "a/x", "a/y/z", "a0", "b/c/d", "é"]))


@settings(max_examples=25)
@given(PATHS, PATHS)
def test_edited_trees_are_the_ones_that_git_writes(repo, store, old, new):
    entry = Entry(FILE, store.write_blob(b"x"))
    before = store.edit(store.empty_tree, dict.fromkeys(old, entry))
    after = store.edit(before, dict.fromkeys(old) | dict.fromkeys(new, entry))
    repo.git("read-tree", "--empty")
    listing = "".join(f"{FILE} {entry.oid}\t{path}\n" for path in new)
    repo.git("update-index", "--index-info", stdin=listing.encode())
    assert after == repo.git("write-tree", "--missing-ok")
    assert store.diff(before, after).keys() == old ^ new


def test_a_missing_object_is_named(store):
    with pytest.raises(ExecutorError, match="is missing"):
        store.read("1" * 40)
    assert store.read(store.write_blob(b"still answers")) == b"still answers"


@pytest.mark.parametrize("is_preloaded", [False, True])
def test_reading_goes_on_after_a_large_or_missing_object(repo, store, monkeypatch, is_preloaded):
    monkeypatch.setattr(store_module, "MAX_FILE_BYTES", 100)
    first, large, empty, last = (
        repo.git("hash-object", "-w", "--stdin", stdin=data)
        for data in (b"first", b"x" * 200_000, b"", b"y" * 100)
    )
    if is_preloaded:
        store.preload([first, "1" * 40, empty, large, last])
    with pytest.raises(ExecutorError, match="a file of 200000 bytes is over"):
        store.read(large)
    assert [store.read(oid) for oid in (last, empty, first)] == [b"y" * 100, b"", b"first"]
    assert store.size(large) == 200_000
    assert not store.has("1" * 40)
