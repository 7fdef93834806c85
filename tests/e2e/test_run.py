"""`backporter run` with no model."""

import json
import os
import stat
import subprocess

import pytest

from backporter_api import verify_chain
from backporter_api.receipts import message_hash
from backporter_api.v1 import executor_pb2 as pb
from support import flawed, needs
from support.cli import Cli
from support.executor import running_executor
from support.repos import Repo

CVE = "CVE-2099-0001"
BOTH = flawed.FIXED.replace("del buffer[:]", "buffer.clear()").encode()


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


def test_a_clean_fix_lands_and_out_holds_its_evidence(cli, repo):
    fix = flawed.clean(repo)
    base = repo.head
    done = cli.run(*cli.words(repo, fix, "--cve-id", CVE.lower(), "--build", flawed.BUILD))

    result, out = done.result, done.out
    assert done.status == 0, done.stderr
    assert repo.read(flawed.SOURCE) == BOTH
    expected = {
        "schema": 1,
        "cve_ids": [CVE],
        "status": "done",
        "code": None,
        "fix_origin": "upstream",
        "resolved_by": "merge",
        "assurance": "equivalent",
        "base_commit": base,
        "commit": repo.head,
        "tree": repo.tree,
        "patches": [f"patches/{CVE}.patch"],
        "checks": {"build": "passed", "test": "not_run", "reproducer": "not_run"},
    }
    assert {key: result[key] for key in expected} == expected
    assert not any(result["usage"].values())
    assert json.loads((out / "result.json").read_text()) == result
    assert (out / "trusted-git-state.json").exists() and any((out / "logs").iterdir())
    assert stat.S_IMODE((out / "transcript.jsonl").stat().st_mode) == 0o600
    assert not list(out.glob(".*"))

    receipts = [pb.Receipt(**json.loads(line)) for line in (out / "receipts.jsonl").open()]
    finished = pb.FinishResponse.FromString((out / "outcome.pb").read_bytes())
    verify_chain(receipts)
    assert receipts[-1].reply_sha256 == message_hash(finished)

    review = subprocess.run(result["next_steps"][0]["command"], shell=True, capture_output=True)
    assert b"+    size = min(len(data), LIMIT)" in review.stdout

    again = cli.served(repo, fix)
    assert (again.status, again.result["status"]) == (0, "already_applied")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_patches_apply_with_git_am_and_gnu_patch(cli, repo, newline):
    base, fixed = (text.replace("\n", newline) for text in (flawed.BASE, flawed.FIXED))
    fix = repo.diverge({flawed.SOURCE: base}, {flawed.SOURCE: fixed}, message=flawed.MESSAGE)
    before = repo.snapshot()
    done = cli.served(repo, fix, "--cve-id", CVE, "--dry-run")
    assert (done.result["status"], done.result["resolved_by"]) == ("done", "merge")
    assert done.result["published_ref"] is None and repo.snapshot() == before

    [patch] = [done.out / name for name in done.result["patches"]]
    subprocess.run(
        [needs.program("patch"), "-p1", "--binary", "--fuzz=0", "-i", patch],
        cwd=repo.path,
        check=True,
    )
    assert repo.read(flawed.SOURCE) == fixed.encode()

    repo.git("checkout", "--", ".")
    repo.git("am", "--keep-cr", patch)
    assert repo.tree == done.result["tree"]
    author, message = repo.git("log", "-1", "--format=%an%n%B").split("\n", 1)
    assert author == "Upstream" and message.startswith(flawed.MESSAGE)
    assert f"CVE: {CVE}" in message and f"cherry picked from commit {fix}" in message
    assert "Signed-off-by" not in message and "Assisted-by" not in message


def test_with_no_identity_it_works_and_says_which_committer_it_used(cli, repo):
    done = cli.backport(repo, flawed.clean(repo))
    committer = repo.git("log", "-1", "--format=%cn <%ce>")
    assert (done.status, done.result["committer"]) == (0, committer)
    assert committer in done.stderr


def test_the_committer_is_the_one_that_git_would_use(cli, repo):
    fix = flawed.clean(repo)
    (cli.home / ".gitconfig").write_text("[user]\nname = Home\nemail = home@project.test\n")
    repo.git("config", "user.email", "work@project.test")

    def committer(**env):
        return cli.backport(repo, fix, "--dry-run", env=env).result["committer"]

    assert committer() == "Home <work@project.test>"
    assert committer(GIT_COMMITTER_NAME="Runner") == "Runner <work@project.test>"


def test_local_edits_elsewhere_are_left_alone_and_not_checked(cli, repo):
    fix = flawed.clean(repo)
    repo.write({"NOTES": "mine\n"})
    done = cli.backport(repo, fix, "--build", "grep -x notes NOTES")
    assert (done.status, done.result["resolved_by"]) == (0, "merge")
    assert repo.read("NOTES") == b"mine\n"


def test_a_result_below_the_required_assurance_is_not_published(cli, repo):
    fix = flawed.clean(repo)
    before = repo.snapshot()
    done = cli.served(repo, fix, "--require", "proven")
    assert (done.status, done.result["code"]) == (1, "ASSURANCE_BELOW_REQUIRED")
    assert done.result["patches"] and repo.snapshot() == before


def test_an_upstream_clone_and_a_new_branch(cli, repo, tmp_path):
    upstream = Repo.create(tmp_path / "upstream")
    upstream.commit({flawed.SOURCE: flawed.BASE}, "Import")
    fix = upstream.commit({flawed.SOURCE: flawed.FIXED}, flawed.MESSAGE)
    head = repo.commit({flawed.SOURCE: flawed.DRIFTED})
    done = cli.backport("repo", fix[:10], "--upstream", "upstream", "--branch", "fixed")
    assert (done.status, repo.head) == (0, head)
    assert repo.raw("show", f"fixed:{flawed.SOURCE}") == BOTH


def test_out_defaults_to_a_new_private_folder_and_the_summary_is_plain(cli, repo):
    done = cli.in_process("run", "--repo", repo.path, "--fix", flawed.clean(repo), "--no-build")
    [out] = (cli.home / "STATE" / "backporter").iterdir()
    assert stat.S_IMODE(out.stat().st_mode) == 0o700
    assert str(out) in done.stdout and "equivalent" in done.stdout and "Next:" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr


def test_an_existing_out_loses_nothing(cli, repo, tmp_path):
    fix, out = flawed.clean(repo), tmp_path / "kept"
    (out / "patches").mkdir(parents=True)
    (out / "patches" / "mine.patch").write_text("mine")
    assert "already holds patches" in cli.backport(repo, fix, "--out", out).refusal()

    (out / "patches").rename(out / "my-patches")
    first = cli.backport(repo, fix, "--out", out, "--dry-run")
    (out / "patches" / "added.patch").write_text("added")
    second = cli.backport(repo, fix, "--out", out)
    assert (first.status, second.status) == (0, 0)
    assert (out / "my-patches" / "mine.patch").read_text() == "mine"
    assert (out / "earlier" / "1" / "patches" / "added.patch").read_text() == "added"
    assert json.loads((out / "earlier" / "1" / "result.json").read_text()) == first.result


def test_a_client_may_demand_a_sandbox_level(cli, repo):
    fix, offered = flawed.clean(repo), {"w": {"repo": repo.path, "build": "true"}}
    with running_executor(cli.folder / "state", offered, sandbox="external") as address:
        words = ["run", "--executor", address, "--workspace", "w", "--fix", fix]
        refused = cli.in_process(*words, "--require-sandbox", "landlock")
        accepted = cli.in_process(*words, "--require-sandbox", "external")
    assert refused.status and "landlock" in refused.stderr and refused.stderr.count("\n") == 1
    assert accepted.status == 0 and "sandbox: external" in accepted.stdout


def test_files_that_cannot_be_saved_do_not_hide_a_published_fix(cli, repo):
    (obstacle := cli.folder / "out" / ".outcome.pb.partial").mkdir(parents=True)
    failed = cli.backport(repo, flawed.clean(repo), "--out", "out")
    assert (failed.status, failed.result["commit"]) == (3, repo.head)
    assert "the job is done, but" in failed.stderr
    obstacle.rmdir()
    assert cli.in_process("resume", "out", "--json").result["status"] == "done"


def test_a_check_cannot_read_an_out_inside_the_checkout(cli, repo):
    fix = flawed.clean(repo)
    repo.commit({".gitignore": "out/\n"})
    build = "test ! -e out/transcript.jsonl && test ! -e out/.resume.json"
    done = cli.backport(repo, fix, "--build", build, "--out", repo.path / "out")
    assert done.status == 0, done.stderr


def test_a_run_with_no_model_loads_no_http_client(cli, repo):
    done = cli.run(*cli.words(repo, flawed.clean(repo)), env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.status == 0 and "grpc" in loaded
    assert not loaded & {"httpx", "backporter.providers.model", "backporter.gateway"}


def test_a_closed_pipe_does_not_fail_the_run(cli, repo):
    reader, writer = os.pipe()
    os.close(reader)
    done = cli.run(*cli.words(repo, flawed.clean(repo)), stdout=writer, stderr=writer)
    os.close(writer)
    assert (done.status, repo.read(flawed.SOURCE)) == (0, BOTH)
