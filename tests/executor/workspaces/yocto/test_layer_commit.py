"""From a fix to a commit in the layer."""

import os
import subprocess
import sys

import pytest

from backporter_api import Code
from backporter_api.v1 import executor_pb2 as pb
from backporter_executor.sandbox.base import Sandbox
from support.executor import finish, refused, resolve
from support.yocto import (
    COPYING,
    CVE,
    FLAWS,
    REAL,
    RECIPE,
    RECIPES,
    TARBALL,
    added_lines,
    patch,
    real_only,
)

URL = "https://project.test/tiny/commit/1"
NO_BUILD = {"build": False}


def changed_files(layer):
    assert layer.git("status", "--porcelain") == ""
    return layer.git("show", "--format=", "--name-only").splitlines()


def test_a_clean_fix_takes_four_calls_and_adds_one_line(yocto, recipes, monkeypatch):
    fix, commands = yocto.fix(files={"docs/notes.md": "Run make twice.\n"}), []
    run = Sandbox.run
    monkeypatch.setattr(Sandbox, "run", lambda s, c, *a: commands.append(c.argv) or run(s, c, *a))
    their_files, _ = yocto.snapshot()

    outcome = recipes.outcome(pb.FixSource(revision=fix, url=URL), sign_off=True)

    assert (outcome.status, outcome.assurance) == (pb.STATUS_DONE, pb.ASSURANCE_EQUIVALENT)
    assert (outcome.layer_commit, outcome.recipe) == (yocto.layer.head, "tiny-native")
    assert outcome.layer_repo == str(yocto.layer.path)
    assert outcome.checks[0].state == pb.CHECK_STATE_PASSED
    assert [each.path for each in outcome.adaptations if each.rule == "not-shipped"]
    assert sum("bitbake" in argv for argv in commands) == 4
    assert changed_files(yocto.layer) == [f"{RECIPES}/files/{CVE}.patch", RECIPE]
    assert added_lines(yocto.layer, RECIPE) == [f"+           file://{CVE}.patch \\"]
    text = yocto.layer.read(f"{RECIPES}/files/{CVE}.patch").decode()
    sign_off = "Signed-off-by: Maintainer <maintainer@project.test>"
    assert {
        "From: Upstream <upstream@project.test>",
        *(f"CVE: {CVE}", f"Upstream-Status: Backport [{URL}]", sign_off, "+++ b/lib/tiny.c"),
    } <= set(text.splitlines())
    message = yocto.layer.git("log", "-1", "--format=%B").splitlines()
    assert (message[0], message[-1]) == (f"tiny: fix {CVE}", sign_off)
    assert {"> A caller could crash the program.", URL} <= set(message)
    assert yocto.snapshot()[0] == their_files


def test_a_conflict_is_shown_in_the_layout_that_builds(yocto, recipes):
    line, guard = FLAWS["divide"]
    rounded = "    share += (total + 1) / parts;\n"
    yocto.set_recipe(files={f"{RECIPES}/files/usage.patch": patch(line, rounded)})
    fix = yocto.change(line, "    share += parts ? total / parts : 0;\n", "Check the divisor")

    job = recipes.start(fix, no_rules=True, sign_off=True)
    assert [file.path for file in job.applied.position.conflicts.files] == ["lib/tiny.c"]
    job.assisted_by = "a-model"
    resolve(job, guard + rounded, "lib/tiny.c", "Kept the rounding.")
    finish(job)

    assert (job.outcome.status, job.outcome.layer_commit) == (pb.STATUS_DONE, yocto.layer.head)
    message = yocto.layer.git("log", "-1", "--format=%B")
    for said in ("Kept the rounding.", "needs review by a person", "Assisted-by: a-model"):
        assert said in message
    label = "\nAI-Generated: Uses backporter with a-model\nSigned-off-by: "
    assert label in message
    assert label.encode() in yocto.layer.read(f"{RECIPES}/files/{CVE}.patch")


def test_a_series_is_numbered_and_its_prerequisite_has_no_cve_tag(yocto, recipes):
    first = pb.FixSource(revision=yocto.fix("pick"), prerequisite=True)

    assert recipes.outcome(first, yocto.fix()).status == pb.STATUS_DONE

    names = [f"{CVE}-01.patch", f"{CVE}-02.patch"]
    assert added_lines(yocto.layer, RECIPE) == [f"+           file://{n} \\" for n in names]
    tagged = [b"\nCVE: " in yocto.layer.read(f"{RECIPES}/files/{name}") for name in names]
    assert tagged == [False, True]


def test_a_git_source_holds_its_own_fixes_and_history(yocto, recipes):
    makefile = "all:\n\t$(MAKE) -C tiny\n\nclean:\n"
    yocto.version = yocto.upstream.commit({"Makefile": makefile, "COPYING": COPYING})
    yocto.set_recipe(yocto.git_source_lines())
    text = yocto.layer.read(RECIPE).decode()
    yocto.layer.commit({RECIPE: text.replace("-D tiny", "-D tiny/tiny")})

    job = recipes.start(yocto.fix(), workspace={"mirror_dir": None})
    assert any("Release 1.0" in line for line in job.call("git_log")["commits"])
    finish(job)

    assert job.outcome.layer_commit == yocto.layer.head
    assert b"+++ b/tiny/lib/tiny.c" in yocto.layer.read(f"{RECIPES}/files/{CVE}.patch")


def test_an_append_is_made_and_then_reused(yocto, recipes):
    other = yocto.add_layer("meta-other")
    before, append = yocto.layer.snapshot(), f"{RECIPES}/tiny_1.0.bbappend"

    recipes.outcome(yocto.fix(), workspace={"meta_layer": other.path, "bbappend": True})
    assert changed_files(other) == [f"{RECIPES}/tiny/{CVE}.patch", append]
    second = {"cve_ids": ["CVE-2099-0002"], "workspace": {"meta_layer": other.path, **NO_BUILD}}
    recipes.outcome(yocto.fix("pick"), **second)

    assert other.read(append).decode() == (
        'FILESEXTRAPATHS:prepend := "${THISDIR}/${BPN}:"\n\n'
        f'SRC_URI:append = " file://{CVE}.patch \\\n'
        '                  file://CVE-2099-0002.patch"\n'
    )
    assert yocto.layer.snapshot() == before


def test_a_target_recipe_with_its_source_in_an_include(yocto, recipes):
    native_only = 'SRC_URI:append:class-native = " file://native.patch"\n'
    files = {
        f"{RECIPES}/tiny.inc": yocto.source_lines() + native_only,
        f"{RECIPES}/files/native.patch": patch("table[8]", "table[9]"),
    }
    yocto.set_recipe("require tiny.inc\n", files=files)

    outcome = recipes.outcome(yocto.fix(), recipe="tiny", workspace=NO_BUILD)

    assert (outcome.status, outcome.checks[0].state) == (pb.STATUS_DONE, pb.CHECK_STATE_NOT_RUN)
    assert changed_files(yocto.layer) == [f"{RECIPES}/files/{CVE}.patch", f"{RECIPES}/tiny.inc"]
    assert len(added_lines(yocto.layer, f"{RECIPES}/tiny.inc")) == 1


def test_a_failing_build_leaves_the_layer_untouched(yocto, recipes):
    fix, before = yocto.change("total / parts;", "total / parts +;"), yocto.snapshot()

    job = recipes.start(fix)

    assert job.applied.need == pb.NEED_REPAIR
    assert "expected expression" in job.applied.checks[0].first_errors
    assert finish(job)["obstacles"]
    finish(job, "needs_human")
    assert (job.outcome.code, yocto.snapshot()) == ("CHECK_FAILED", before)


def test_a_variant_with_a_list_of_its_own_gets_the_patch(yocto, recipes):
    yocto.set_recipe(more=f'SRC_URI:class-native = "{TARBALL}"\n')
    assert recipes.outcome(yocto.fix(), workspace=NO_BUILD).status == pb.STATUS_DONE
    assert added_lines(yocto.layer, RECIPE) == ["+", f'+SRC_URI:append = " file://{CVE}.patch"']


def test_prerequisites_alone_are_no_fix(yocto, recipes):
    first, before = pb.FixSource(revision=yocto.fix("pick"), prerequisite=True), yocto.snapshot()
    notes = yocto.upstream.commit({"docs/notes.md": "Mention the flaw.\n"})
    job = recipes.start(first, notes, workspace=NO_BUILD)
    assert job.applied.need == pb.NEED_PERSON
    assert "only its prerequisites" in finish(job)["obstacles"][0]
    assert yocto.snapshot() == before


@pytest.mark.parametrize(
    ("more", "settings", "problem"),
    [
        ('SRC_URI:append:class-native = " file://late.patch"\n', "", "fuzz"),
        ("", f'SRC_URI:class-native = "{TARBALL}"\n', "leaves lib/tiny.c other than"),
    ],
    ids=["fuzz", "ineffective"],
)
def test_an_export_that_do_patch_does_not_bear_out_is_withdrawn(
    yocto, recipes, more, settings, problem
):
    late = patch("    return share;\n}\n", "    return share;\n} /* late */\n")
    yocto.set_recipe(more=more, files={f"{RECIPES}/files/late.patch": late})
    yocto.configure(settings)
    before = yocto.snapshot()

    outcome = recipes.outcome(yocto.fix(), workspace={**NO_BUILD, "generated": ["*"]})

    assert (outcome.status, outcome.code) == (pb.STATUS_NEEDS_HUMAN, "BAD_PATCH")
    assert problem in outcome.reason.lower()
    assert (outcome.layer_commit, yocto.snapshot()) == ("", before)


def test_a_recipe_that_is_edited_while_the_job_runs_keeps_the_edit(yocto, recipes):
    job = recipes.start(yocto.fix(), workspace=NO_BUILD)
    yocto.layer.write({RECIPE: yocto.layer.read(RECIPE) + b"# mine\n"})
    before = yocto.snapshot()

    finish(job)

    assert (job.outcome.code, yocto.snapshot()) == ("LOCAL_CHANGES", before)


def test_a_dry_run_leaves_the_patch_in_the_outcome_only(yocto, recipes):
    before = yocto.snapshot()
    outcome = recipes.outcome(yocto.fix(), dry_run=True, workspace=NO_BUILD)
    assert (outcome.patches, yocto.snapshot()) == ([f"patches/{CVE}.patch"], before)


def test_a_branch_is_refused(yocto, recipes):
    with refused(Code.INVALID_ARGUMENT, "current branch"):
        recipes.open(yocto.fix(), branch="fixes")


@real_only
def test_patchtest_accepts_the_commit(yocto, recipes, tmp_path):
    recipes.outcome(pb.FixSource(revision=yocto.fix(), url=URL), sign_off=True, workspace=NO_BUILD)
    mail = yocto.layer.git("format-patch", "-1", "-o", tmp_path)
    suites = tmp_path / "suites"  # the others start BitBake on all of OE-core
    suites.mkdir()
    for name in ("__init__.py", "base.py", "test_mbox.py", "test_patch.py", "pyparsing"):
        if (file := REAL / "oe-core/meta/lib/patchtest/tests" / name).exists():
            (suites / name).symlink_to(file)
    python = os.environ.get("BACKPORTER_TEST_PATCHTEST_PYTHON", sys.executable)
    options = ["--patch", mail, "--repodir", yocto.layer.path, "--testdir", suites]

    done = subprocess.run(
        [python, REAL / "oe-core/scripts/patchtest", *options], capture_output=True, text=True
    )

    said = done.stdout + done.stderr
    assert "PASS: test Signed-off-by presence" in said
    assert "PASS: test CVE tag format" in said
    assert "FAIL:" not in said


@pytest.mark.parametrize("is_detached", [True, False])
def test_the_commit_is_on_a_branch_also_where_head_is_detached(yocto, recipes, is_detached):
    fix, pinned = yocto.fix(), yocto.layer.head
    if is_detached:
        yocto.layer.git("checkout", "-q", "--detach")

    outcome = recipes.outcome(fix, workspace=NO_BUILD)

    assert yocto.layer.head == outcome.layer_commit
    yocto.layer.git("checkout", "-q", "--detach", pinned)
    holders = yocto.layer.git(
        "for-each-ref", "--format=%(refname)", "--contains", outcome.layer_commit
    )
    assert holders == outcome.published_ref
    assert holders.startswith("refs/heads/backport-") == is_detached
    assert ("LAYER_IS_PINNED" in [each.code for each in outcome.findings]) == is_detached
