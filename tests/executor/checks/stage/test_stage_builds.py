"""Real build tools build the tree under test, whoever runs them."""

import subprocess
from pathlib import Path

import pytest

from support import needs, users
from support.repos import Repo
from support.stages import IN_PLACE, STAGES, on

MAKEFILE = "all: a.o b.o\na.o: a.c\n\tcp a.c a.o\nb.o: src/b.c\n\tcp src/b.c b.o\n"


@on(STAGES)
def test_make_rebuilds_just_what_differs(open_job, source, level):
    source.commit({"Makefile": MAKEFILE})
    source.write({"a.c": "mine\n"})
    subprocess.run([needs.program("make")], cwd=source.path, check=True, capture_output=True)
    job = open_job(source.path, level)
    first = job.output("make; cat a.o")
    assert first.endswith("base\n")
    assert ("b.o" in first) == (level not in IN_PLACE)
    result = job.tree({"a.c": "best\n"})
    for tree, text in [(result, "best"), (job.base, "base"), (result, "best")]:
        assert job.output("make; cat a.o", tree) == f"cp a.c a.o\n{text}\n"


@on(STAGES)
def test_python_never_runs_the_bytecode_of_another_tree(open_job, source, level):
    source.commit({"m.py": "print(0)"})
    job = open_job(source.path, level)
    for number in "12":
        tree = job.tree({"m.py": f"print({number})"})
        assert job.output("ls . __pycache__ | grep -c pyc; mkdir __pycache__", tree).endswith("0\n")
        job.output("touch __pycache__/m.pyc", tree)


def cmake_project(repo):
    needs.program("cc")
    lists = "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nadd_library(p p.c)\n"
    repo.commit({"CMakeLists.txt": lists, "p.c": "int p;\n", ".gitignore": "build/\n"})
    for arguments in (["-B", "build"], ["--build", "build"]):
        command = [needs.program("cmake"), *arguments]
        subprocess.run(command, cwd=repo.path, check=True, capture_output=True)


def check_that_a_broken_edit_fails(job):
    build = "test -d build || cmake -B build; cmake --build build"
    broken = job.tree({"p.c": "int p(\n"})
    assert job.run(build, broken).exit_status != 0
    assert "p.c:1" in job.log
    assert "Built target p" in job.output(build)
    assert job.run(build, broken).exit_status != 0


@pytest.fixture(scope="module")
def configured(tmp_path_factory):
    cmake_project(repo := Repo.create(tmp_path_factory.mktemp("cmake")))
    return repo


@on([*STAGES, "bubblewrap-0.8", "landlock-4", "external"])
def test_a_broken_edit_fails_a_configured_cmake_tree(open_job, configured, level):
    before = configured.snapshot()
    check_that_a_broken_edit_fails(open_job(configured.path, level))
    assert configured.snapshot() == before


def test_control_a_plain_copy_of_a_configured_tree_passes_a_broken_edit(configured, tmp_path):
    line = f"cp -a {configured.path}/. . && echo 'int p(' > p.c && cmake --build build"
    assert subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True).returncode == 0


@users.needs_root
@on(["bubblewrap", "landlock", "external"])
def test_root_on_the_closed_checkout_of_another_user(open_job, repo, level):
    cmake_project(repo)
    users.give_away(repo.path)
    repo.path.chmod(0o700)
    check_that_a_broken_edit_fails(open_job(repo.path, level))
    assert {path.lstat().st_uid for path in repo.path.rglob("*")} == {users.UID}


@users.needs_root
def test_all_this_holds_for_another_user(tmp_path):
    chosen = (
        "(cmake_tree and not (copy or external or landlock-4)) or chmod or planted_link"
        " or local_work or other_jobs"
    )
    users.run_tests_as_other_user(Path(__file__).parent, chosen, tmp_path)
