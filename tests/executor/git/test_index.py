import pytest

from backporter_executor.git.objects import EXECUTABLE, FILE, GITLINK, Entry
from backporter_executor.git.repository import Repository

NAMES = ["a", "a.c", "b/a", "b\ta", "c d", "zé"]


def test_each_path_is_found_under_its_whole_name_and_no_other(repo):
    repo.commit({name: name for name in NAMES})
    listing = Repository.open(repo.path).index.listing()
    for name in NAMES:
        assert listing.entry(name) == Entry(FILE, repo.git("rev-parse", f"HEAD:{name}"))
    assert [listing.entry(name) for name in ("0", "b", "c", "d", "z", "é")] == [None] * 6


def test_an_empty_index_lists_nothing(repo):
    assert Repository.open(repo.path).index.listing().entry("a") is None


def test_the_listing_follows_the_index(repo):
    repo.commit({name: name for name in NAMES})
    index = Repository.open(repo.path).index
    assert not index.listing().unwatched
    repo.git("update-index", "--chmod=+x", "a")
    repo.git("update-index", "--assume-unchanged", "a.c")
    repo.git("update-index", "--skip-worktree", "c d")
    repo.git("update-index", "--add", "--cacheinfo", f"{GITLINK},{repo.head},sub")
    blob = repo.git("rev-parse", "HEAD:a")
    repo.git("update-index", "--index-info", stdin=f"{FILE} {blob} 2\tboth\n".encode())
    listing = index.listing()
    assert listing.entry("a").mode == EXECUTABLE
    assert listing.unwatched.keys() == {"a.c", "c d", "both"}
    assert list(filter(listing.is_sparse, NAMES)) == ["c d"]
    assert (listing.unmerged, listing.submodules) == (["both"], ["sub"])


@pytest.mark.parametrize("file", [".git/config", ".git/included"])
def test_a_changed_setting_is_seen_by_the_next_job(repo, file):
    if file.endswith("included"):
        repo.git("config", "include.path", "included")
    for value in ("input", "false"):
        repo.git("config", "--file", file, "core.autocrlf", value)
        assert Repository.open(repo.path).config["core.autocrlf"] == value
