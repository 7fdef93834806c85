"""What a job needs of a workspace, be it a repository or a recipe."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from msgspec import Struct, field

from backporter_api.errors import ExecutorError
from backporter_api.plain import enum_values
from backporter_api.v1 import executor_pb2 as pb
from backporter_executor.base.findings import Finding
from backporter_executor.base.watch import Watch
from backporter_executor.checks.model import Checker
from backporter_executor.config import WorkspaceConfig
from backporter_executor.fixes.model import Fix, Layout
from backporter_executor.git.repository import Repository
from backporter_executor.git.store import Store
from backporter_executor.sandbox.base import Sandbox
from backporter_executor.sandbox.policy import SandboxPolicy


class JobContext(Struct, frozen=True):
    """What the executor lends to a workspace for one job."""

    config: WorkspaceConfig
    request: pb.OpenJobRequest
    sandbox: Callable[[], Sandbox]  # probes on first use
    policy: SandboxPolicy
    job_dir: Path  # outlives a crash, and goes when the job is closed
    cache_dir: Path  # shared by all jobs

    @property
    def uploads_dir(self) -> Path:
        """Each patch file of the series as it was sent, under the `patch` of every fix in it."""
        return self.job_dir / "uploads"

    @property
    def workspace_logs_dir(self) -> Path:
        """What a workspace logs here is handed to the client with the checks' logs."""
        return self.job_dir / "workspace-logs"

    @property
    def required_assurance(self) -> int:
        """The client may ask for more than the operator does, never for less."""
        least: int = enum_values(pb.Assurance)[self.config.require]
        return max(self.request.require, least)

    def sandbox_level(self) -> pb.SandboxLevel.ValueType:
        """Unspecified where no level works, which is no hindrance to a job without checks."""
        try:
            return level_of(self.sandbox())
        except ExecutorError:
            return pb.SANDBOX_LEVEL_UNSPECIFIED


def level_of(sandbox: Sandbox) -> pb.SandboxLevel.ValueType:
    return pb.SandboxLevel.Value(f"SANDBOX_LEVEL_{sandbox.level.upper()}")


class CarriedPatch(Struct, frozen=True):
    """A patch that the source has already, or several that are parts of one backport."""

    names: tuple[str, ...]
    cve_ids: tuple[str, ...]
    origins: tuple[str, ...]  # the URLs and commit ids that it cites
    before: str = ""  # commits of the source without it, and with it
    after: str = ""
    problem: str = ""  # why there are none


class QueueBase(Struct, frozen=True):
    """What lies below a base that is a source with its patch queue applied."""

    series: str  # its path
    commit: str  # the workspace's own, which holds the queue
    unpatched: str  # the tree with no patch applied
    applied: int | None  # how many patches `commit` has applied; None if it is kept unpatched


class Base(Struct, frozen=True):
    """Where a job starts, and where it lands."""

    commit: str  # left empty for a backport given as commits, whose parent it then is
    ref: str = ""  # moved or made by publishing
    ref_is_new: bool = False
    ref_is_checked_out: bool = False
    checkout_work: str = ""  # a commit of the files, where a person has worked in the checkout
    devtool_source: str = ""  # the checkout that holds the base, where it is devtool's
    devtool_name: str = ""  # the variant of the recipe that is checked out there
    layout: Layout = field(default_factory=Layout)
    findings: tuple[Finding, ...] = ()  # that hold whatever the job does
    settled: str = ""  # where the workspace itself says that it has the fix, so no work is due
    purl: str = ""  # the package URL that scanners know the source by
    patches: tuple[CarriedPatch, ...] = ()  # for a job that lists them
    shipped: str = ""  # for one that rates one of those: the commit that has them all
    queue: QueueBase | None = None


class Delivery(Struct, frozen=True):
    """A finished backport."""

    commits: Sequence[str]  # in order, on top of the base
    patches: Sequence[Path]  # the same commits, as files
    fixes: Sequence[Fix]
    cve_ids: Sequence[str]
    verdict_trailers: Sequence[str]  # the rating, and the checks that ran
    committer: str  # "Name <address> seconds zone"
    sign_off: bool


class Published(Struct, frozen=True):
    ref: str
    layer_commit: str = ""
    layer_repo: str = ""  # the checkout that has `layer_commit`, for a recipe
    purl: str = ""  # where publishing gave the package a new version
    queue_patches: Sequence[str] = ()
    queue_diff: bytes = b""  # all that changes in the workspace of a queue
    commit: str = ""  # what became of the last commit, if it had to be written again


class HalfPublishedError(ExecutorError):
    """Publishing could be neither finished nor undone. Calling it again rolls it forward."""


class Workspace(Protocol):
    """Made anew from the same Site after a restart, so its constructor changes nothing."""

    def prepare(self, watch: Watch) -> Base:
        """Find or fetch the source. Called once, when the job opens."""

    @property
    def repository(self) -> Repository:
        """The repository that holds the base."""

    @property
    def identity(self) -> tuple[str, str]:
        """The name and address that the user commits under here, where they are set."""

    def refuse_obstacles(self, store: Store, base: Base, paths: Collection[str]) -> None:
        """Raise LOCAL_CHANGES if publishing a change to `paths` would overwrite the user's work."""

    def checker(self, store: Store, base: Base) -> Checker: ...

    def origin_lines(self, fix: Fix | None, *, is_adapted: bool) -> list[str]:
        """The lines that say where a commit's change comes from. None is a follow-up of ours."""

    def dismissals(self, cve_ids: Sequence[str], reason: str) -> list[Finding]:
        """How a person could record here that the CVEs do not apply."""

    def dismiss(self, cve_ids: Sequence[str], committer: str, watch: Watch) -> Published:
        """Record the request's dismissal. A repeat, also after a crash, does no harm."""

    def publish(self, store: Store, base: Base, delivery: Delivery, watch: Watch) -> Published:
        """Land all of `delivery` or none of it. A repeat, also after a crash, does no harm."""

    def close(self) -> None: ...


@runtime_checkable
class HasSeveralSources(Protocol):
    """A workspace of which only the fixes can tell what the job's tree is to be."""

    def base_for(self, store: Store, base: Base, fixes: Sequence[Fix], watch: Watch) -> Base:
        """`base`, or another where the fixes' files are not all in it. Called after `prepare`."""
