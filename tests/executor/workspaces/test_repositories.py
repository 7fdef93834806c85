"""The shapes that repositories and fixes come in."""

import pytest

from support.executor import finish, refused, resolve
from support.fixes import FIXED, FLAWED, RESOLUTION, RESOLVED, STABLE, clean_fix
from support.repos import Repo

PADDING = "".join(f"int value_{n};\n" for n in range(30))


def assert_landed(checkout, outcome, path="a.c", text=FIXED):
    assert (outcome["status"], outcome["commit"]) == ("done", checkout.head)
    assert checkout.read(path).decode() == text
    assert not checkout.git("status", "--porcelain")
    checkout.git("fsck", "--strict", "--connectivity-only")


def clone(repo, path, *options):
    repo.git("clone", "-q", *options, f"file://{repo.path}", path)
    return Repo(path)


def test_a_shallow_clone_with_an_upstream(repo, executors, tmp_path):
    fix = clean_fix(repo)
    repo.commit({"b.h": "1\n"})
    shallow = clone(repo, tmp_path / "shallow", "--depth=1")
    job = executors.start(shallow, fix, workspace={"upstream": repo.path})
    assert len(job.call("git_log")["commits"]) == 3
    assert_landed(shallow, finish(job)["outcome"])


def test_a_fix_at_the_edge_of_a_shallow_clone(repo, executors, tmp_path):
    fix = clean_fix(repo)
    repo.commit({"b.h": "1\n"})
    shallow = clone(repo, tmp_path / "shallow", "--depth=1", "--no-single-branch")
    with refused("UNKNOWN_REVISION", "deepen"):
        executors.start(shallow, fix)


def test_a_sparse_checkout_stays_sparse(repo, executors):
    fix = repo.diverge({"in/a.c": FLAWED, "out/b.c": FLAWED}, {"in/a.c": FIXED, "out/b.c": FIXED})
    repo.git("sparse-checkout", "set", "in")
    assert_landed(repo, finish(executors.start(repo, fix))["outcome"], "in/a.c")
    assert not (repo.path / "out").exists()
    assert repo.git("show", "HEAD:out/b.c") == FIXED.strip()


def test_a_linked_worktree(repo, executors, tmp_path):
    fix = clean_fix(repo)
    repo.git("worktree", "add", "-q", "-b", "linked", tmp_path / "linked")
    linked = Repo(tmp_path / "linked")
    with refused("INVALID_ARGUMENT", "another worktree"):
        executors.start(repo, fix, onto="linked")
    assert_landed(linked, finish(executors.start(linked, fix))["outcome"])
    assert repo.read("a.c").decode() == FLAWED


def test_borrowed_objects_a_split_index_and_a_detached_head(repo, executors, tmp_path):
    fix = clean_fix(repo)
    repo.git("clone", "-q", "--shared", ".", tmp_path / "borrower")
    borrower = Repo(tmp_path / "borrower")
    borrower.git("checkout", "-q", "--detach")
    borrower.git("update-index", "--split-index")
    assert_landed(borrower, finish(executors.start(borrower, fix))["outcome"])
    assert borrower.git("rev-parse", "stable") == repo.head


def test_an_upstream_with_no_history_in_common(repo, executors, tmp_path):
    upstream = Repo.create(tmp_path / "upstream")
    upstream.commit({"a.c": FLAWED, "unrelated.c": "1\n"})
    upstream.commit({"unrelated.c": "2\n"})
    upstream.commit({"a.c": FIXED})
    repo.commit({"a.c": FLAWED})
    job = executors.start(repo, "main", workspace={"upstream": upstream.path})
    assert_landed(repo, finish(job)["outcome"])
    assert repo.git("ls-files") == "a.c"


def test_sha256_objects(executors, tmp_path):
    repo = Repo.create(tmp_path / "wide", "--object-format=sha256")
    assert_landed(repo, finish(executors.start(repo, clean_fix(repo)))["outcome"])


def test_a_merge_commit_needs_its_mainline(repo, executors):
    root = repo.commit({"a.c": FLAWED})
    repo.git("checkout", "-q", "-b", "topic")
    repo.commit({"a.c": FIXED})
    repo.git("checkout", "-q", "main")
    repo.commit({"b.h": "1\n"})
    repo.git("merge", "-q", "--no-edit", "topic")
    repo.git("checkout", "-q", "-b", "stable", root)
    with refused("INVALID_ARGUMENT", "--mainline-parent"):
        executors.start(repo, "main")
    assert_landed(repo, finish(executors.start(repo, "main", mainline_parent=1))["outcome"])
    assert repo.git("ls-files") == "a.c"


def test_a_new_branch_and_a_dry_run_leave_the_checkout_alone(repo, executors):
    fix = clean_fix(repo)
    before = repo.snapshot()
    outcome = finish(executors.start(repo, fix, dry_run=True))["outcome"]
    assert (outcome["status"], "published_ref" in outcome) == ("done", False)
    assert repo.snapshot() == before
    repo.write({"a.c": "local edit\n"})
    outcome = finish(executors.start(repo, fix, branch="security/1"))["outcome"]
    assert repo.git("rev-parse", "security/1", "HEAD").split() == [outcome["commit"], before[0]]
    assert repo.read("a.c") == b"local edit\n"
    for name, problem in (
        ("security", "already exists"),
        ("a..b", "not a valid"),
        ("-D", "not a valid"),
    ):
        with refused("INVALID_ARGUMENT", problem):
            executors.start(repo, fix, branch=name)


def test_onto_another_branch_or_a_tag(repo, executors):
    fix = clean_fix(repo)
    repo.git("tag", "v1")
    repo.git("checkout", "-q", "main")
    with refused("INVALID_ARGUMENT", "--branch"):
        executors.start(repo, fix, onto="v1")
    outcome = finish(executors.start(repo, fix, onto="stable"))["outcome"]
    assert repo.git("rev-parse", "stable", "HEAD").split() == [outcome["commit"], fix]


def test_a_bare_repository_takes_a_branch(repo, executors, tmp_path):
    fix = clean_fix(repo)
    bare = clone(repo, tmp_path / "bare.git", "--bare")
    with refused("INVALID_ARGUMENT", "bare"):
        executors.start(bare, fix)
    finish(executors.start(bare, fix, onto="stable", branch="fixed"))
    assert bare.git("show", "fixed:a.c") == FIXED.strip()


@pytest.mark.parametrize(
    ("base", "changes"),
    [
        ({"a.c": FLAWED}, {"new/dir/b.c": FIXED}),
        ({"a.c": FLAWED, "last/b.c": FIXED}, {"last/b.c": None}),
        ({"a.c": PADDING + FLAWED}, {"a.c": None, "b.c": PADDING + FIXED}),
        ({f"{n}.c": FLAWED for n in range(40)}, {f"{n}.c": FIXED for n in range(40)}),
        ({"a.c": FLAWED, "part": "1\n"}, {"part": None, "part/b.c": FIXED}),
    ],
    ids=["new folder", "last file of a folder", "rename and edit", "40 files", "file to folder"],
)
def test_shapes_of_fix(repo, executors, base, changes):
    outcome = finish(executors.start(repo, repo.diverge(base, changes)))["outcome"]
    assert (outcome["resolved_by"], outcome["assurance"]) == ("merge", "equivalent")
    assert repo.tree == repo.git("rev-parse", "main^{tree}")
    assert not repo.git("status", "--porcelain")
    assert not (repo.path / "last").exists()


def test_a_fix_that_moves_a_submodule(repo, executors):
    def point_at(digit):
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{digit * 40},vendor")
        repo.git("commit", "-qm", "Move the submodule")
        return repo.head

    repo.commit({"a.c": FLAWED})
    root, fix = point_at("1"), point_at("2")
    repo.git("checkout", "-q", "-b", "stable", root)
    assert finish(executors.start(repo, fix))["outcome"]["status"] == "done"
    assert "2" * 40 in repo.git("ls-files", "--stage", "vendor")


@pytest.mark.parametrize(("stable", "expected"), [(FLAWED, FIXED), (STABLE, RESOLVED)])
def test_stable_has_the_file_under_another_name(repo, executors, stable, expected):
    sides = {"a.c": PADDING + FLAWED}, {"a.c": PADDING + FIXED}
    job = executors.start(repo, repo.diverge(*sides, {"a.c": None, "old.c": PADDING + stable}))
    assert list(job.opened.scope) == ["old.c"]
    if stable == STABLE:
        resolve(job, RESOLUTION, "old.c")
    assert_landed(repo, finish(job)["outcome"], "old.c", PADDING + expected)


def test_a_tree_of_100_000_files(repo, executors):
    """Sparse, so that the test need not write them all."""
    blob = repo.git("hash-object", "-w", "--stdin")
    names = [f"a-source-file-with-a-long-name-{n:03}.c" for n in range(400)]
    folder = repo.git("mktree", stdin="".join(f"100644 blob {blob}\t{n}\n" for n in names).encode())
    listing = "".join(f"040000 tree {folder}\t{n}\n" for n in range(250))
    repo.commit({"a.c": FLAWED})
    repo.git("read-tree", "--prefix=big/", repo.git("mktree", stdin=listing.encode()))
    repo.git("commit", "-qm", "Grow")
    repo.git("sparse-checkout", "set", "none")
    job = executors.start(repo, clean_fix(repo))
    assert finish(job)["outcome"]["status"] == "done"
    assert repo.raw("ls-files", "-z").count(0) == 100_001
