"""What a check finds on the stage, and what we learn of its doings."""

import contextlib
import os
import subprocess

import pytest

from backporter_api.errors import ExecutorError
from backporter_executor.checks.stage.copy import CopyStage
from backporter_executor.checks.stage.overlay import OverlayStage
from backporter_executor.git.objects import EXECUTABLE, FILE, SYMLINK, Entry
from backporter_executor.sandbox.scratch import remove_tree
from support.repos import Repo
from support.stages import IN_PLACE, LIST, STAGES, Job, on


def test_nothing_happens_before_the_first_run(open_job, source):
    job = open_job(source.path, "landlock")
    job.commands.update(reproducer="", build="", test="")
    assert job.checker.names == ("build", "test", "reproducer")
    job.checker.close()
    assert os.listdir(job.folder) == ["store"]
    assert os.listdir(job.folder.parent) == [job.folder.name]


@on([*STAGES, "bubblewrap-0.8", "external"])
def test_the_stage_shows_the_tree_and_spares_the_checkout(job, source, level):
    before = source.snapshot()
    changes = {"a.c": "fixed\n", "src/deep/c.c": None, "new/café [1].sh": (EXECUTABLE, "echo ran")}
    tree = job.tree({**changes, "link": (SYMLINK, "a.c")})
    shown = job.output("cat link; new/caf*; ls src; echo x > out.o; pwd", tree).splitlines()
    assert shown[:3] == ["fixed", "ran", "b.c"]
    assert (shown[3] == str(source.path)) == level.startswith("bubblewrap")
    assert job.output("cat a.c out.o src/deep/c.c; echo *") == "base\nx\nc\na.c out.o src\n"
    assert source.snapshot() == before
    overlaid = level in ("bubblewrap", "bubblewrap-0.8")
    assert type(job.checker._stage) is (OverlayStage if overlaid else CopyStage)


@on(STAGES)
def test_local_work_is_never_checked(open_job, source, level):
    source.commit({"assumed": "1", "skipped": "2", "gone": "3", "turned/d": "4"})
    source.git("update-index", "--assume-unchanged", "assumed")
    source.git("update-index", "--skip-worktree", "skipped")
    source.git("config", "status.showUntrackedFiles", "no")
    source.write({"a.c": "mine", "assumed": "mine", "skipped": "mine", "staged.c": "mine"})
    source.write({"gone": None, "src/untracked.c": "mine", "notes/todo": "mine", "x.o": "built"})
    remove_tree(source.path / "turned")
    (source.path / "turned").symlink_to("notes")
    source.git("add", "staged.c")
    job = open_job(source.path, level)
    tree = job.tree({"notes/added": "5"})
    assert job.output("cat assumed skipped gone turned/d notes/* a.c", tree) == "12345base\n"
    assert job.output("grep -rl mine . --exclude-dir=.git; true", tree) == ""
    assert ("./x.o" in job.output(LIST, tree)) == (level in IN_PLACE)


@on(IN_PLACE)
@pytest.mark.parametrize("pattern", ["*.key.o", "**/*.key.o", "./build/deep/", "deep", None])
def test_an_excluded_secret_stays_out(open_job, source, level, pattern):
    source.write({"build/deep/tls.key.o": "secret", "build/kept": "kept"})
    job = open_job(source.path, level, exclude=[pattern] if pattern else [])
    shown = job.output("cat build/kept src/deep/c.c; cat build/deep/*; true")
    assert shown.startswith("keptc\n")
    assert ("secret" in shown) == (pattern is None)


@on(IN_PLACE)
def test_a_hidden_file_in_the_checkout_stays_out(open_job, source, level):
    source.write({"build/key": "secret"})
    assert "secret" in open_job(source.path, level).output("cat build/key")
    job = open_job(source.path, level, hidden=[source.path / "build/key"])
    assert "secret" not in job.output("cat build/key; true")


def test_the_state_may_lie_in_the_checkout(source):
    with contextlib.closing(Job(source.path / "build/state/job", source.path, "bubblewrap")) as job:
        assert "state" not in job.output(LIST)


DOINGS = {
    "true": (),
    "touch a.c src/b.c; ln a.c hard.o; cp src/b.c t; mv t src/b.c; mkdir d; echo > d/x": (),
    "cp -p a.c t; echo bose > a.c; touch -r t a.c": ("a.c",),
    "cp -p src/b.c t; echo x > src/b.c; touch -r t src/b.c": ("src/b.c",),
    "rm a.c new.c src/b.c": ("a.c", "new.c", "src/b.c"),
    "chmod +x src/b.c": ("src/b.c",),
    "mv src/b.c t; ln -s ../t src/b.c": ("src/b.c",),
    "rm src/b.c; mkfifo src/b.c": ("src/b.c",),
    "rm src/b.c; mkdir -p src/b.c/d": ("src/b.c",),
    "rm -r src": ("src/b.c", "src/deep/c.c"),
    "rm -r src; mkdir src; echo b > src/b.c": ("src/deep/c.c",),
    "mv src moved; ln -s moved src": ("src/b.c", "src/deep/c.c"),
    "echo x > src/deep/c.c; chmod 0 src/deep src .": ("src/deep/c.c",),
    "echo '* text' > .gitattributes; printf 'b\\r\\n' > src/b.c": ("src/b.c",),
}


@on(["bubblewrap", "landlock"])
@pytest.mark.parametrize(("line", "changed"), DOINGS.items())
def test_changes_are_reported_and_put_back(job, line, changed):
    tree = job.tree({"a.c": "best\n", "new.c": "new\n"})
    result = job.run(line, tree)
    assert (result.exit_status, result.changed_paths) == (0, changed), job.log
    again = job.run(
        "cat a.c new.c src/b.c src/deep/c.c; find src -type l -o -type f -perm -100", tree
    )
    assert (job.log, again.changed_paths) == ("best\nnew\nb\nc\n", ())


@on(STAGES)
def test_a_planted_link_is_not_followed(job, open_job, source, level, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "b.c").write_text("precious")
    plant = f"rm -r src a.c .git; for n in src new .git; do ln -s {outside} $n; done"
    plant += f"; ln -s {outside}/b.c a.c"
    job.output(plant)
    tree = job.tree({"a.c": "1", "src/b.c": None, "new/b.c": "2"})
    assert job.output("cat a.c new/b.c", tree) == "12"
    job.output(f"rm -r new; {plant}", tree)
    job.close()
    assert open_job(source.path, level).output("cat a.c src/b.c") == "base\nb\n"
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"b.c": "precious"}


@on(STAGES)
def test_git_works_on_a_throwaway_repository(open_job, source, level):
    source.git("tag", "-a", "-m", "Release", "v1.0")
    source.git("config", "remote.origin.url", "https://token@project.test/")
    before, job = source.snapshot(), open_job(source.path, level)
    tree = job.tree({"a.c": "fixed\n"})
    assert job.output("git describe --dirty") == "v1.0\n"
    assert job.output("git describe --dirty", tree).startswith("v1.0-1-g")
    assert job.output("git status -s; git show HEAD:a.c; git remote", tree) == "fixed\n"
    job.output("git tag -f v1.0; git -c user.name=a -c user.email=b commit --allow-empty -mx", tree)
    assert job.output("git describe") == "v1.0\n"
    assert source.snapshot() == before


@on(STAGES)
def test_a_planted_hook_filter_or_monitor_never_runs(job, source, tmp_path):
    marker = tmp_path / "marker"
    plant = (
        f"git config core.fsmonitor 'touch {marker}'; git config filter.x.clean 'touch {marker}';"
        f"git config filter.x.smudge 'touch {marker}'; echo '* filter=x' > .gitattributes;"
        f"mkdir -p .git/hooks; echo 'touch {marker}' > .git/hooks/post-index-change;"
        "chmod +x .git/hooks/*; touch a.c"
    )
    config = source.read(".git/config")
    job.output(plant)
    job.output("test ! -e .git/hooks && ! grep touch .git/config", job.tree({"a.c": "fixed"}))
    assert not marker.exists()
    assert source.read(".git/config") == config
    subprocess.run(f"{plant}; git status", shell=True, cwd=source.path, capture_output=True)
    assert marker.exists()


@on(["bubblewrap", "landlock"])
@pytest.mark.parametrize("kind", ["bare", "sparse", "linked", "onto", "shared", "shallow"])
def test_kinds_of_repository(open_job, source, level, kind, tmp_path):
    base, path = source.commit({"a.c": "second\n"}), tmp_path / "other"
    if kind == "linked":
        source.git("worktree", "add", "--detach", path)
    else:
        option = {"onto": "-q", "shallow": "--depth=1"}.get(kind, f"--{kind}")
        source.git("clone", option, source.path.as_uri() if kind == "shallow" else ".", path)
    if kind == "onto":
        Repo(path).commit({"a.c": "later", "later.c": "later", "src/b.c": None})
    job = open_job(path, level, base=base)
    shown = job.output(f"cat a.c src/deep/c.c; {LIST}; git log --format=", job.tree({"n": "n"}))
    assert " ".join(shown.split()) == "second c ./.gitignore ./a.c ./n ./src/b.c ./src/deep/c.c"


@on(["bubblewrap", "landlock"])
def test_a_partial_clone_may_lack_only_what_its_checkout_leaves_out(open_job, source, level):
    blob = source.git("rev-parse", "HEAD:src/b.c")
    source.git("sparse-checkout", "set", "docs")
    (source.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    job = open_job(source.path, level)
    assert job.run("echo src/* src/deep/*").changed_paths == ()
    assert job.log == "src/deep src/deep/c.c\n"
    with pytest.raises(ExecutorError, match=f"{blob} is missing"):
        job.run("true", job.store.edit(job.base, {"a.c": Entry(FILE, blob)}))
    source.git("hash-object", "-w", "--stdin", stdin=b"b\n")
    assert job.output("cat a.c src/b.c") == "base\nb\n"


@on(STAGES)
def test_a_sha256_repository_with_line_ending_rules(open_job, tmp_path, level):
    repo = Repo.create(tmp_path / "wide", "--object-format=sha256")
    repo.commit({".gitattributes": "*.bat eol=crlf\n", "a.bat": "a\r\n"})
    job = open_job(repo.path, level)
    result = job.run("touch *.bat; cat *.bat | wc -c; git status -s", job.tree({"b.bat": "b\n"}))
    assert (job.log, result.changed_paths) == ("6\n", ())


@on(STAGES)
def test_submodules_come_as_checked_out(open_job, source, level, tmp_path):
    library = Repo.create(tmp_path / "library")
    library.commit({"lib.c": "lib\n"})
    source.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "vendor/lib")
    source.commit({})
    for _ in range(2):
        job = open_job(source.path, level)
        line = "cat vendor/lib/lib.c; git status -s; echo spoilt > vendor/lib/lib.c"
        assert job.output(line) == "lib\n"
        job.close()
