"""The whole command as another user, and as root on that user's checkout."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest

from support import users
from support.cli import COMMAND, Cli
from support.fixes import FIXED, FLAWED
from support.repos import Repo

pytestmark = users.needs_root

BUILD = ["--build", "cp a.c built && test -s new/deep/b.c"]


@pytest.fixture
def open_folder():
    """One that any user can reach, unlike pytest's."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


def project(folder):
    """Publishing must make folders in the checkout, and among the objects, refs and reflogs."""
    repo = Repo.create(folder / "repo")
    fix = repo.diverge({"a.c": FLAWED}, {"a.c": FIXED, "new/deep/b.c": FIXED})
    repo.git("branch", "-m", "stable/1.x")
    repo.git("config", "core.splitIndex", "true")
    repo.git("gc", "-q")
    shutil.rmtree(repo.path / ".git/logs")
    return repo, fix


def not_the_users(folder):
    owners = {path: (path.lstat().st_uid, path.lstat().st_gid) for path in folder.rglob("*")}
    return [path for path, owner in owners.items() if owner != (users.UID, users.GID)]


def as_user(home, *words):
    words = ["run", "--json", "--out", home / "out", *words]
    done = users.run_as_other_user([*COMMAND, *words], home)
    return done, json.loads(done.stdout)


def test_as_another_user(open_folder):
    repo, fix = project(open_folder)
    done, result = as_user(open_folder, "--repo", "repo", "--fix", fix, *BUILD)
    assert (done.returncode, result["checks"]["build"]) == (0, "passed"), done.stderr
    assert (not_the_users(open_folder), repo.read("a.c")) == ([], FIXED.encode())


@pytest.mark.parametrize(
    ("place", "more"),
    [("open_folder", []), ("tmp_path", []), ("tmp_path", ["--branch", "cve/one"])],
    ids=["as the owner", "by chown", "by chown, to a branch"],
)
def test_as_root_on_another_users_checkout(request, tmp_path, place, more):
    repo, fix = project(request.getfixturevalue(place))
    users.give_away(repo.path)
    cli = Cli(tmp_path)
    done = cli.run(*cli.words(repo, fix, *BUILD, *more), umask=0o077)
    assert (done.status, not_the_users(repo.path)) == (0, []), done.stderr
    assert repo.git("rev-parse", done.result["published_ref"]) == done.result["commit"]
    assert repo.git("status", "--porcelain") == ""


def test_a_repository_that_cannot_be_written_is_refused_before_any_work(open_folder, tmp_path):
    repo, fix = project(open_folder)
    words = ["--repo", repo.path, "--fix", fix, "--no-build"]
    done, _ = as_user(tmp_path, *words)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert "--dry-run" in done.stderr
    assert as_user(tmp_path, *words, "--dry-run")[1]["patches"]
