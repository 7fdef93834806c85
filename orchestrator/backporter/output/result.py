"""result.json. Fields are only ever added; `schema` rises if one must change its meaning."""

import json
from collections.abc import Container
from dataclasses import asdict, dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from types import NoneType
from typing import TYPE_CHECKING, Any, Literal, Self, get_args, get_origin

from backporter.base.errors import BackporterError, ExitStatus
from backporter.base.stored import read_back

if TYPE_CHECKING:
    from backporter_api.v1 import executor_pb2 as pb

Status = Literal["done", "already_applied", "needs_human", "not_applicable", "failed", "checked"]
CheckState = Literal["passed", "failed", "void", "not_run"]


@dataclass(kw_only=True)
class Finding:
    code: str = ""
    path: str = ""
    line: int = 0
    message: str = ""
    about_code: bool = False
    commit: str = ""


@dataclass(kw_only=True)
class Adaptation:
    rule: str = ""
    path: str = ""
    message: str = ""


@dataclass(kw_only=True)
class FixInfo:
    commit: str = ""
    subject: str = ""
    state: str = ""
    url: str = ""
    prerequisite: bool = False


@dataclass(kw_only=True)
class Region:
    start_line: int = 0
    ours: str = ""
    base: str = ""
    theirs: str = ""
    truncated: bool = False
    before: str = ""  # the lines next to it
    after: str = ""
    our_function: str = ""  # in the stable tree; each is given once


@dataclass(kw_only=True)
class Conflict:
    path: str = ""
    kind: str = ""
    reason: str = ""
    region_count: int = 0
    regions: list[Region] = field(default_factory=list)


@dataclass(kw_only=True)
class MissingCommit:
    commit: str = ""
    subject: str = ""
    reason: str = ""


@dataclass(kw_only=True)
class CheckFailure:
    check: str = ""
    exit_status: int = 0
    timed_out: bool = False
    fails_on_base: bool = False
    changed_paths: list[str] = field(default_factory=list)
    first_errors: str = ""
    tail: str = ""


@dataclass(kw_only=True)
class Step:
    """Something to do next. Without a command, it is for a person's hands."""

    description: str
    command: str | None = None


@dataclass(kw_only=True)
class Usage:
    model_turns: int = 0
    tool_calls: int = 0
    request_bytes: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    # By currency, for the models whose profile gives prices.
    cost: dict[str, float] = field(default_factory=dict)

    def __add__(self, other: "Usage") -> "Usage":
        counts = {
            name: n + getattr(other, name) for name, n in vars(self).items() if name != "cost"
        }
        cost = {
            currency: round(self.cost.get(currency, 0) + other.cost.get(currency, 0), 9)
            for currency in self.cost | other.cost
        }
        return Usage(**counts, cost=cost)


@dataclass(kw_only=True)
class Result:
    schema: Literal[1] = 1
    cve_ids: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)  # other names of the first of those
    status: Status = "failed"
    code: str | None = None
    reason: str = ""
    exit_status: int = ExitStatus.FAILED.value
    fix_origin: Literal["upstream", "patch"] | None = None
    resolved_by: Literal["merge", "rules", "model", "person"] | None = None
    assurance: Literal["review", "equivalent", "proven"] | None = None
    patch_only: bool = False  # upstream's own commit was not there to compare with
    findings: list[Finding] = field(default_factory=list)
    adaptations: list[Adaptation] = field(default_factory=list)
    fixes: list[FixInfo] = field(default_factory=list)

    base_commit: str | None = None
    base_tree: str | None = None
    commit: str | None = None
    tree: str | None = None
    committer: str | None = None
    published_ref: str | None = None
    project: str | None = None  # the name of a local repository's folder
    onto: str | None = None  # as it was given, or the name of one of several build directories
    purl: str | None = None  # the package, as a scanner's report or OE-core names it
    product: str | None = None  # from --product
    recipe: str | None = None
    backport: str | None = None  # what `check` rated: a revision, a file, or a queue's patches
    layer_commit: str | None = None
    layer_repo: str | None = None  # for a recipe, the checkout that has that commit
    queue: str | None = None  # the series, where the base is a source with its queue applied
    queue_patches: list[str] = field(default_factory=list)
    devtool_source: str | None = None  # where devtool had the recipe checked out
    patches: list[str] = field(default_factory=list)

    checks: dict[str, CheckState] = field(
        default_factory=lambda: {"build": "not_run", "test": "not_run", "reproducer": "not_run"}
    )
    check_failures: list[CheckFailure] = field(default_factory=list)
    sandbox: Literal["bubblewrap", "landlock", "external"] | None = None

    conflicts: list[Conflict] = field(default_factory=list)
    missing_commits: list[MissingCommit] = field(default_factory=list)
    missing_commits_work: bool = False  # the fix was seen to apply after them
    missing_lines: int = 0  # that they then add and remove
    # The --fix arguments to try, with the missing commits among them.
    fix_order: list[str] = field(default_factory=list)
    retry_command: str | None = None  # this run again, with those fixes
    next_steps: list[Step] = field(default_factory=list)
    resumable: bool = False

    models: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    provider_evidence: dict[str, Any] | None = None
    out: str | None = None

    @classmethod
    def of_outcome(cls, outcome: "pb.Outcome") -> Self:
        """All that the executor says. Its verdict is copied, never worked out here."""
        from backporter_api.plain import to_plain

        said = to_plain(outcome)
        checks = said.pop("checks", [])
        is_done = said.get("status") in ("done", "already_applied")
        is_done |= said.get("status") == "checked" and not outcome.code
        is_done |= bool(outcome.published_ref)  # as a CVE_STATUS is
        derived = {
            "exit_status": (ExitStatus.OK if is_done else ExitStatus.NEEDS_HUMAN).value,
            "checks": cls().checks | {c["check"]: c.get("state") or "not_run" for c in checks},
            "check_failures": [c for c in checks if c.get("state") in ("failed", "void")],
            "conflicts": said.get("conflicts", {}).get("files", []),
        }
        result: Self = _built(cls, said | derived)
        return result

    @property
    def is_on_own_source(self) -> bool:
        """Whether the job made its base itself, so that no repository has `commit`."""
        return bool(self.recipe or self.queue)

    @property
    def landed_commit(self) -> str | None:
        """The one that the user's repository gained, or that a dry run made."""
        return self.layer_commit or (None if self.queue else self.commit)

    @classmethod
    def read(cls, path: Path) -> Self:
        return read_back(cls, json.loads(path.read_bytes()))

    def stopped_by(self, error: BackporterError) -> Self:
        """This result, for work that `error` cut short."""
        needs_human = error.exit_status == ExitStatus.NEEDS_HUMAN
        return replace(
            self,
            status="needs_human" if needs_human else "failed",
            code=error.code,
            reason=str(error),
            exit_status=error.exit_status.value,
        )

    def only(self, names: Container[str]) -> dict[str, Any]:
        """The fields of those names, as plain JSON values."""
        return {name: value for name, value in asdict(self).items() if name in names}

    def to_json(self, indent: int | None = None) -> str:
        """In ASCII, so that printing it cannot act on a terminal."""
        return json.dumps(asdict(self), indent=indent)


def _built(kind: Any, said: Any) -> Any:
    """A part of an outcome as the type `kind`, without the fields that a result does not have.

    Protobuf has checked the types already. What is left to refuse, with ValueError, is an enum
    value that we do not know, which `to_plain` gives as None.
    """
    origin, inner = get_origin(kind), get_args(kind)
    if NoneType in inner:
        return None if said is None else _built(inner[0], said)
    if said is None or (origin is Literal and said not in inner):
        raise ValueError(f"{said} is no {kind}")
    if origin is list:
        return [_built(inner[0], each) for each in said]
    if isinstance(kind, type) and is_dataclass(kind):
        given = (each for each in fields(kind) if each.name in said)
        return kind(**{each.name: _built(each.type, said[each.name]) for each in given})
    return said
