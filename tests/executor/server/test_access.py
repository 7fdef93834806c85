"""Who may call over TLS, and what the operator's rules let them do."""

import contextlib
import logging
import time
from datetime import UTC, datetime, timedelta

import grpc
import pytest
import trustme

from backporter_api import API_VERSION, Code, Executor, TlsFiles
from backporter_api.v1 import executor_pb2 as pb
from backporter_api.v1.executor_pb2_grpc import ExecutorServiceStub
from backporter_executor.config import parse_config
from backporter_executor.server.serving import serving
from support import flawed
from support.executor import finish
from support.serve import free_port, refused
from support.yocto import CVE, Yocto

CLIENTS = {
    "ci": {"workspaces": ["open", "strict"]},
    "other": {"workspaces": ["open"]},
    "viewer": {"workspaces": ["open"], "read_only": True},
}


class Site:
    def __init__(self, folder, repo, stack):
        self._folder, self._stack = folder, stack
        self.ca, self.repo, self.fix = trustme.CA(), repo, flawed.clean(repo)
        self.address = f"127.0.0.1:{free_port()}"
        self.own = self.files("executor", "127.0.0.1")

    def files(self, name, host="client.test", ca=None, **validity):
        issued = (ca or self.ca).issue_cert(host, common_name=name, **validity)
        files = TlsFiles(*(self._folder / f"{name}-{part}.pem" for part in ("ca", "cert", "key")))
        self.ca.cert_pem.write_to_path(files.ca)
        issued.cert_chain_pems[0].write_to_path(files.cert)
        issued.private_key_pem.write_to_path(files.key)
        return files

    def serve(self, clients=CLIENTS, limits=None, **strict):
        """Start the executor, or start it again. `strict` sets that workspace's rules."""
        self._stack.close()
        plain = {"repo": self.repo.path, "build": False}
        values = {
            "listen": self.address,
            "state_dir": self._folder / "state",
            "tls": {"cert": self.own.cert, "key": self.own.key, "client_ca": self.own.ca},
            "workspaces": {"open": plain | {"accept_patches": True}, "strict": plain | strict},
            "clients": clients,
            "limits": limits or {},
        }
        self._stack.enter_context(serving(parse_config(values)))

    def client(self, name, **options):
        executor = Executor(self.address, tls=self.files(name, **options), reconnect_seconds=0)
        return self._stack.enter_context(executor)


@pytest.fixture
def site(tmp_path, repo):
    with contextlib.ExitStack() as stack:
        site = Site(tmp_path, repo, stack)
        site.serve()
        yield site


def bare_call(address, credentials):
    """Without our client, which would turn some of these down before they reach the executor."""
    options = [("grpc.enable_http_proxy", 0)]
    with (
        grpc.secure_channel(address, credentials, options)
        if credentials
        else grpc.insecure_channel(address, options)
    ) as channel:
        try:
            ExecutorServiceStub(channel).GetCapabilities(pb.GetCapabilitiesRequest())
        except grpc.RpcError as error:
            return error.code()
    return grpc.StatusCode.OK


def credentials(files):
    return grpc.ssl_channel_credentials(
        *(p.read_bytes() for p in (files.ca, files.key, files.cert))
    )


def expired():
    now = datetime.now(UTC)
    return {"not_before": now - timedelta(days=9), "not_after": now - timedelta(days=2)}


@pytest.mark.parametrize(
    "bad",
    [
        pytest.param(lambda site: None, id="no TLS"),
        pytest.param(lambda s: grpc.ssl_channel_credentials(s.ca.cert_pem.bytes()), id="none"),
        pytest.param(lambda site: credentials(site.files("ci", **expired())), id="expired"),
        pytest.param(lambda site: credentials(site.files("ci", ca=trustme.CA())), id="other CA"),
    ],
)
def test_a_bad_certificate_is_refused(site, bad):
    assert bare_call(site.address, bad(site)) == grpc.StatusCode.UNAVAILABLE
    assert bare_call(site.address, credentials(site.files("ci"))) == grpc.StatusCode.OK


def test_the_client_says_what_is_wrong_with_its_certificate(site):
    with refused(Code.INVALID_ARGUMENT, "ci-cert.pem expired on"):
        site.client("ci", **expired())
    with refused(Code.UNAVAILABLE, "does it trust the authority"):
        site.client("ci", ca=trustme.CA()).capabilities()
    with refused(Code.UNAUTHENTICATED, "no client named 'stranger'"):
        site.client("stranger").capabilities()
    with refused(Code.INVALID_ARGUMENT, "needs a CA"):
        Executor(site.address)
    files = site.files("ci")
    with refused(Code.INVALID_ARGUMENT, "is not the key of"):
        Executor(site.address, tls=TlsFiles(files.ca, files.cert, site.own.key))
    with refused(Code.INVALID_ARGUMENT, "holds no PEM certificate"):
        Executor(site.address, tls=TlsFiles(files.key, files.cert, files.key))


def test_pem_files_may_be_saved_by_any_editor(site):
    files = site.files("ci")
    for path in (files.ca, files.cert, files.key):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert Executor(site.address, tls=files).capabilities().api_version == API_VERSION


def test_a_certificate_that_expires_is_refused_on_its_open_connection(site, monkeypatch):
    client = site.client("ci", not_after=datetime.now(UTC) + timedelta(days=1))
    client.capabilities()
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 2 * 86400)
    with refused(Code.UNAUTHENTICATED, "has expired"):
        client.capabilities()


def test_the_client_refuses_an_executor_of_another_authority(site):
    files = site.files("ci")
    trustme.CA().cert_pem.write_to_path(files.ca)
    with refused(Code.UNAVAILABLE, "(?i)verif"):
        Executor(site.address, tls=files).capabilities()


def test_a_client_sees_only_its_own_jobs_and_patches(site):
    owner, other = site.client("ci"), site.client("other")
    source = owner.upload_patch("open", site.repo.raw("format-patch", "-1", "--stdout", site.fix))
    job = owner.open_job("open", [source], request_id="same", dry_run=True)
    job.apply_fixes()
    patch = finish(job)["outcome"]["patches"][0]

    with refused(Code.BAD_PATCH):
        other.open_job("open", [source])
    stolen = other.open_job("open", [site.fix], request_id="same")
    assert stolen.id != job.id
    stolen.id, stolen.finished = job.id, job.finished
    calls = lambda: stolen.call("git_status"), lambda: stolen.read_artifact(patch), stolen.close
    for call in (*calls, lambda: other.attach(job.id)):
        with refused(Code.UNKNOWN_JOB):
            call()
    assert site.client("ci").attach(job.id).read_artifact(patch)


@pytest.mark.parametrize("workspace", ["strict", "absent"])
def test_an_ungranted_workspace_is_refused_and_not_listed(site, workspace):
    other = site.client("other")
    for call in (
        lambda: other.open_job(workspace, [site.fix]),
        lambda: other.look_up(workspace, [site.fix]),
        lambda: other.find_fixes(workspace, []),
        lambda: other.upload_patch(workspace, b"patch"),
    ):
        with refused(Code.FORBIDDEN, "not granted"):
            call()
    assert [each.id for each in other.capabilities().workspaces] == ["open"]
    assert site.client("ci").open_job("strict", [site.fix]).id


def test_a_read_only_client_gets_patches_and_publishes_nothing(site):
    viewer, before = site.client("viewer"), site.repo.snapshot()
    assert viewer.capabilities().workspaces[0].read_only
    for options in ({}, {"branch": "new"}):
        with refused(Code.FORBIDDEN, "read-only"):
            viewer.open_job("open", [site.fix], **options)
    job = viewer.open_job("open", [site.fix], dry_run=True, branch="new")
    job.apply_fixes()
    assert finish(job)["outcome"]["patches"] and site.repo.snapshot() == before


@pytest.mark.parametrize("grant", [{"workspaces": []}, {"workspaces": ["open"], "read_only": True}])
def test_a_grant_that_is_taken_away_also_stops_an_open_job(site, grant):
    job_id = site.client("ci").open_job("open", [site.fix]).id
    site.serve({"ci": grant})
    with refused(Code.FORBIDDEN):
        site.client("ci").attach(job_id)
    site.serve()
    assert site.client("ci").attach(job_id).apply_fixes().need == pb.NEED_NOTHING


@pytest.mark.parametrize(
    "left", [{}, {"ci": {"workspaces": []}}, {"ci": {"workspaces": ["open"], "read_only": True}}]
)
def test_a_revoked_clients_job_holds_no_place(site, left):
    site.client("ci").open_job("open", [site.fix])
    site.serve(limits={"jobs": 1})
    with refused(Code.BUSY):
        site.client("other").open_job("open", [site.fix])
    site.serve({"other": CLIENTS["other"], **left}, limits={"jobs": 1})
    assert site.client("other").open_job("open", [site.fix]).id


def test_a_protected_path_is_refused(site):
    site.serve(protected=["src/*"])
    with refused(Code.FORBIDDEN, flawed.SOURCE):
        site.client("ci").open_job("strict", [site.fix])
    assert site.client("ci").open_job("open", [site.fix]).opened.scope == [flawed.SOURCE]


def test_only_a_path_that_the_operator_names_can_be_allowed(site):
    site.serve(allow=["NOTES", "ci/*"], protected=["ci/release.sh"])
    client = site.client("ci")
    for path in ("Makefile", "ci/release.sh"):
        with refused(Code.FORBIDDEN, path):
            client.open_job("strict", [site.fix], allow=[path])
    assert "NOTES" in client.open_job("strict", [site.fix], allow=["NOTES"]).opened.scope


def test_a_patch_is_refused_where_the_operator_accepts_none(site):
    client, patch = site.client("ci"), site.repo.raw("format-patch", "-1", "--stdout", site.fix)
    source = client.upload_patch("open", patch)
    with refused(Code.FORBIDDEN, "accepts no patch"):
        client.upload_patch("strict", patch)
    with refused(Code.FORBIDDEN, "accepts no patch"):
        client.open_job("strict", [source])
    assert client.open_job("open", [source]).apply_fixes().need == pb.NEED_NOTHING


def test_a_client_cannot_lower_the_least_assurance(site):
    site.serve(require="proven")
    for workspace, status in (("strict", "needs_human"), ("open", "done")):
        job = site.client("ci").open_job(workspace, [site.fix], require=pb.ASSURANCE_REVIEW)
        job.apply_fixes()
        assert finish(job)["outcome"]["status"] == status


def test_a_demand_that_is_not_met_is_refused(executors, repo):
    fix, client = flawed.clean(repo), executors.connect(repo, sandbox="external")
    with refused(Code.SANDBOX_UNAVAILABLE, "landlock is demanded"):
        client.open_job("w", [fix], least_sandbox=pb.SANDBOX_LEVEL_LANDLOCK)
    with refused(Code.UNSUPPORTED, "API version"):
        client.open_job("w", [fix], least_api_version=API_VERSION + 1)
    met = {"least_sandbox": pb.SANDBOX_LEVEL_EXTERNAL, "least_api_version": API_VERSION}
    assert client.open_job("w", [fix], **met).id


def test_a_check_cannot_read_the_executors_key(site):
    folder = site.own.key.parent
    build = f"cat {site.own.cert} {site.own.key}; ls {folder}/state; true"
    site.serve(build=build, sandbox_read=[folder])
    job = site.client("ci").open_job("strict", [site.fix])
    job.apply_fixes()
    log = job.call("read_check_log", {"check": "build"})["lines"]
    assert "BEGIN CERTIFICATE" in log and "PRIVATE KEY" not in log and "jobs" not in log


def test_each_mutation_and_refusal_has_an_audit_line(site, caplog):
    caplog.set_level(logging.INFO, "backporter_executor")
    job = site.client("ci").open_job("open", [site.fix])
    finish(job)
    job.apply_fixes()
    job.call("git_status")
    job.call("delete_file", {"path": flawed.SOURCE}, preview=True)
    with refused(Code.OUT_OF_SCOPE):
        job.call("delete_file", {"path": "NOTES"})
    finish(job)
    job.close()

    lines = [record.entry for record in caplog.records if record.entry.get("audit")]
    assert [(line["event"], line["method"]) for line in lines] == [
        ("mutation", "OpenJob"),
        ("refusal", "Finish"),
        ("mutation", "ApplyFixes"),
        ("refusal", "DeleteFile"),
        ("mutation", "Finish"),
        ("mutation", "CloseJob"),
    ]
    assert {(line["client"], line["job"]) for line in lines} == {("ci", job.id)}
    assert (lines[4]["commit"], lines[4]["digest"]) == (site.repo.head, job.receipts[-1].digest)


def test_a_client_is_not_told_where_the_layer_is(site, tmp_path):
    yocto = Yocto(tmp_path / "yocto")
    site.serve(repo=None, **yocto.workspace(build=False))
    options = {"recipe": "tiny-native", "cve_ids": [CVE], "mirror_names": ["tiny"]}
    job = site.client("ci").open_job("strict", [yocto.fix()], **options)
    job.apply_fixes()
    finish(job)
    assert (job.outcome.layer_commit, job.outcome.layer_repo) == (yocto.layer.head, "")
