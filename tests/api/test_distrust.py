"""The client against an executor that lies."""

import grpc
import pytest

from backporter_api import Code, Executor
from backporter_api.errors import CODE_METADATA_KEY
from backporter_api.limits import MAX_MESSAGE_BYTES
from backporter_api.receipts import digest_of, sha256
from backporter_api.v1 import executor_pb2 as pb
from support import flawed
from support.executor import finish, running_executor
from support.liar import lying_for, setting
from support.repos import Repo
from support.serve import refused

pytestmark = pytest.mark.xdist_group("distrust")

ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b1m\rshown\u202e"


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("repo"))
    fix = flawed.clean(repo)
    workspaces = {"w": {"repo": repo.path, "build": False, "accept_patches": True}}
    with running_executor(tmp_path_factory.mktemp("state"), workspaces) as address:
        yield address, fix


@pytest.fixture
def liar(honest):
    with lying_for(honest[0]) as liar, Executor(liar.address, reconnect_seconds=0) as liar.client:
        liar.fix = honest[1]
        yield liar


def whole_job(liar, on_progress=None):
    demands = {"require": pb.ASSURANCE_EQUIVALENT, "least_sandbox": pb.SANDBOX_LEVEL_LANDLOCK}
    job = liar.client.open_job("w", [liar.fix], dry_run=True, **demands)
    job.apply_fixes(on_progress)
    finish(job)
    return {each.name: job.read_artifact(each.name) for each in job.outcome.artifacts}


@pytest.mark.parametrize("signs", [True, False])
def test_the_truth_is_believed(liar, signs):
    liar.signs = signs
    assert any(b"LIMIT" in data for data in whole_job(liar).values())


def rechained(field, value):
    """A receipt that is sound in itself, and does not fit the one before."""

    def lie(reply, _context):
        setattr(reply.receipt, field, value)
        reply.receipt.digest = digest_of(reply.receipt)

    return lie


@pytest.mark.parametrize(
    ("method", "lie", "problem"),
    [
        ("OpenJob", setting("base_commit", "0" * 40), "does not match its reply"),
        ("OpenJob", rechained("sequence", 2), "chain breaks at receipt 1"),
        ("ApplyFixes", setting("reason", "changed"), "does not match its reply"),
        ("ApplyFixes", rechained("request_sha256", "0" * 64), "does not match its reply"),
        ("ApplyFixes", setting("receipt.tree", "0" * 40), "chain breaks at receipt 2"),
        ("ApplyFixes", rechained("previous", "0" * 64), "chain breaks at receipt 2"),
        ("ApplyFixes", rechained("sequence", 0), "not the one in the chain"),
        ("ApplyFixes", rechained("sequence", 1), "not the one in the chain"),
        ("ApplyFixes", rechained("sequence", 9), "not the one in the chain"),
        ("ApplyFixes", lambda reply, _: reply.ClearField("receipt"), "without a result"),
        ("OpenJob", lambda *_: b"\xff\xff\xff", "malformed"),
        ("Finish", lambda *_: b"\xff\xff\xff", "malformed"),
    ],
)
def test_a_reply_that_does_not_fit_the_receipts_is_refused(liar, method, lie, problem):
    liar.signs, liar.lies[method] = False, lie
    with refused(Code.BAD_REPLY, problem):
        whole_job(liar)


def other_piece(data):
    return lambda reply, _: reply.piece.CopyFrom(pb.Piece(data=data, sha256=sha256(data)))


@pytest.mark.parametrize(
    ("method", "lie", "problem"),
    [
        ("OpenJob", setting("sandbox", pb.SANDBOX_LEVEL_EXTERNAL), "weaker than was demanded"),
        ("OpenJob", setting("job_id", "../x"), "malformed id"),
        ("Finish", setting("outcome.commit", "$(id)"), "malformed Git id"),
        ("Finish", setting("outcome.base_commit", "0" * 40), "another base"),
        ("Finish", setting("outcome.tree", "0" * 40), "another tree"),
        ("Finish", setting("outcome.assurance", pb.ASSURANCE_REVIEW), "less assurance"),
        ("Finish", setting("outcome.sandbox", pb.SANDBOX_LEVEL_EXTERNAL), "weaker sandbox"),
        ("Finish", setting("outcome.checks.0.state", pb.CHECK_STATE_FAILED), "did not pass"),
        ("Finish", setting("outcome.handover.work_patch", "/etc/passwd"), "does not hold"),
        ("Finish", setting("outcome.artifacts.0.size", 1 << 40), "over 256 MiB"),
        ("Finish", setting("outcome.artifacts.0.size", 1), "does not match its hash"),
        ("Finish", setting("outcome.artifacts.0.size", 1 << 20), "is damaged"),
        ("ReadArtifact", setting("piece.data", b"other"), "is damaged"),
        ("ReadArtifact", other_piece(b"x" * 100_000), "does not match its hash"),
    ],
)
def test_a_lie_under_a_sound_receipt_is_refused(liar, method, lie, problem):
    liar.lies[method] = lie
    with refused(Code.BAD_REPLY, problem):
        whole_job(liar)


@pytest.mark.parametrize(
    "name",
    ["../x", "/tmp/x", "patches/../../x", "patches/..", "logs/a/b", "result.json", "logs/x\n"],
)
def test_a_file_name_cannot_lead_elsewhere(liar, name):
    liar.lies["Finish"] = lambda reply, _: reply.outcome.artifacts.add(name=name)
    with refused(Code.BAD_REPLY, "not a safe name"):
        whole_job(liar)


def test_other_calls_are_checked_too(liar):
    job = liar.client.open_job("w", [liar.fix])
    liar.lies["UploadPatch"] = setting("sha256", "0" * 64)
    liar.lies["LookUpRevisions"] = lambda reply, _: reply.revisions.add()
    with refused(Code.BAD_REPLY):
        liar.client.upload_patch("w", b"patch")
    with refused(Code.BAD_REPLY):
        liar.client.look_up("w", [liar.fix])
    for field in ("opened.job_id", "opened.committer"):
        liar.lies["GetJob"] = setting(field, "other")
        with refused(Code.BAD_REPLY):
            liar.client.attach(job.id)


def test_a_reply_past_the_limit_is_not_taken_in(liar):
    liar.lies["OpenJob"] = setting("committer", "x" * MAX_MESSAGE_BYTES)
    with refused(Code.TOO_LARGE):
        whole_job(liar)


def test_errors_have_closed_codes_and_no_text_can_drive_a_terminal(liar):
    def fail(_reply, context):
        context.set_trailing_metadata(((CODE_METADATA_KEY, "MADE_UP"),))
        context.abort(grpc.StatusCode.DATA_LOSS, ESCAPES)

    lines = []
    liar.lies = {"progress": ESCAPES * 1000, "Finish": fail}
    with refused(Code.INTERNAL, r"^[ -~]*shown$"):
        whole_job(liar, lines.append)
    [line] = lines
    assert "shown" in line and line.isprintable() and len(line) <= 400
