"""The index that one job leaves for the next."""

import contextlib
import os

import pytest

from backporter_executor.checks.stage.index import TreeIndex
from backporter_executor.git.repository import Repository
from backporter_executor.git.store import Store


@pytest.fixture
def listed(repo, tmp_path_factory):
    """What a new job's index lists for a tree."""
    kept = tmp_path_factory.mktemp("kept")

    def listed(tree):
        job = tmp_path_factory.mktemp("job")
        with contextlib.closing(Store.create(job / "git", [Repository.open(repo.path)])) as store:
            index = TreeIndex(store, job / "index", kept)
            env = {"GIT_INDEX_FILE": str(index.of(tree))}
            return store.git.run("write-tree", env=env).text

    listed.kept = kept
    return listed


@pytest.mark.parametrize("change", [{"src/b.c": "new\n"}, {"src/c.c": "added\n"}, {"a.c": None}])
def test_it_lists_the_new_tree_and_nothing_of_the_old(repo, listed, change):
    repo.commit({"a.c": "a\n", "src/b.c": "b\n"})
    assert listed(repo.tree) == repo.tree
    repo.commit(change)
    assert listed(repo.tree) == repo.tree
    assert os.listdir(listed.kept) == [repo.tree]


@pytest.mark.parametrize("is_same_tree", [False, True])
def test_a_damaged_one_is_made_anew(repo, listed, is_same_tree):
    repo.commit({"a.c": "a\n"})
    (listed.kept / repo.tree).write_bytes(b"")
    if not is_same_tree:
        repo.commit({"a.c": "b\n"})
    assert listed(repo.tree) == repo.tree


def test_one_for_a_tree_that_is_gone_is_passed_over(repo, listed):
    repo.commit({"a.c": "a\n"})
    (listed.kept / ("1" * 40)).write_bytes(b"")
    assert listed(repo.tree) == repo.tree
