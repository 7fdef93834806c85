"""The commits that a job's records stand for, and their messages."""

import re
import textwrap
from collections.abc import Sequence
from itertools import filterfalse

from msgspec import Struct
from msgspec.structs import replace

from backporter_api.ids import is_cve
from backporter_api.text import one_line, printable
from backporter_executor.base.findings import Finding
from backporter_executor.fixes.model import MAY_LACK
from backporter_executor.git.objects import Commit, person_of
from backporter_executor.job.core.scope import shown
from backporter_executor.job.core.state import Record
from backporter_executor.job.core.step import Resources
from backporter_executor.resolve.model import Adaptation

_WIDTH = 72
_MAX_ITEMS = 12
# Tools act on these wherever they stand, so text that we pass on must not spell one.
_TAG = re.compile(
    rf"\b(CVE|Upstream-Status|Backport-Assurance|Backport-Checks|{MAY_LACK}|AI-Generated"
    r"|[A-Z][\w-]*-by):",
    re.IGNORECASE,
)
# The fix may be a backport itself, and the verdict on that one says nothing of this one.
_EARLIER_VERDICT = re.compile(r"^Backport-(?:Assurance|Checks):.*\n?", re.MULTILINE)


class Stamp(Struct, frozen=True):
    """The verdict, as the commits' messages state it."""

    assurance: str
    is_patch_only: bool
    passed_checks: Sequence[str]
    findings: Sequence[Finding]
    lacking: Sequence[str]  # commits that may be further parts of the fix

    @property
    def trailers(self) -> list[str]:
        caveat = " (compared with the patch only)" if self.is_patch_only else ""
        checks = f"passed {', '.join(self.passed_checks)}" if self.passed_checks else "none"
        return [f"Backport-Assurance: {self.assurance}{caveat}", f"Backport-Checks: {checks}"]


def write_commits(
    job: Resources, records: Sequence[Record], stamp: Stamp | None = None
) -> tuple[Record, ...]:
    """`records` with their commits written. The verdict goes into the messages once it is known."""
    spec, written, findings = job.spec, [], stamp.findings if stamp else ()
    parent, parent_tree = spec.base.commit, spec.base_tree
    for record in records:
        touched = {"", *job.store.diff(parent_tree, record.tree), *(c.path for c in record.changes)}
        doubts = [each for each in findings if each.about_code and each.path in touched]
        author = (record.fix and record.fix.author) or spec.committer
        message = message_of(job, record, stamp, doubts)
        commit = Commit(record.tree, (parent,), author, spec.committer, message)
        parent, parent_tree = job.store.write_commit(commit), record.tree
        written.append(replace(record, commit=parent))
    return tuple(written)


def message_of(
    job: Resources, record: Record, stamp: Stamp | None = None, doubts: Sequence[Finding] = ()
) -> str:
    if record.fix:
        fallback = f"Fix {' '.join(job.spec.cve_ids)}" if job.spec.cve_ids else "Backport a fix"
        message = _EARLIER_VERDICT.sub("", printable(record.fix.message))
        paragraphs = [message.strip() or fallback]
        notes = list(map(_placed, record.adaptations))
        paragraphs += _section("Adapted for this tree:", notes, leading=record.note.split("\n\n"))
    else:
        paragraphs = [_without_tags(printable(record.note)).strip()]
    if stamp and stamp.assurance == "review":
        reasons = list(map(_placed, doubts))
        title = "This backport needs review by a person"
        paragraphs += _section(f"{title}:", reasons) or [f"{title}."]
    said = set(paragraphs[0].splitlines())
    trailers = [line for line in _trailers(job, record, stamp) if line not in said]
    return "\n\n".join(filter(None, [*paragraphs, "\n".join(trailers)])) + "\n"


def _trailers(job: Resources, record: Record, stamp: Stamp | None) -> list[str]:
    spec = job.spec
    prepares = record.fix and (record.fix_index is None or record.fix_index in spec.prerequisites)
    ids = () if prepares else spec.cve_ids
    # Yocto's tools read the CVE tag, and know no other kind of id.
    tags = {"CVE": filter(is_cve, ids), "Advisory": filterfalse(is_cve, ids)}
    lines = [f"{tag}: {names}" for tag, each in tags.items() if (names := " ".join(each))]
    is_adapted = record.resolved_by != "merge" or bool(record.adaptations)
    lines += job.workspace.origin_lines(record.fix, is_adapted=is_adapted)
    if stamp:
        lines += [*stamp.trailers, *(f"{MAY_LACK}: {commit}" for commit in stamp.lacking)]
    models = [_without_tags(one_line(name, 200)) for name in record.assisted_by]
    lines += [f"Assisted-by: {name}" for name in models]
    if job.context.request.recipe:  # Yocto's contributor guide asks for this, before the sign-off
        lines += [f"AI-Generated: Uses backporter with {name}" for name in models]
    if job.context.request.sign_off:
        lines.append(f"Signed-off-by: {person_of(spec.committer)}")
    return lines


def _placed(remark: Adaptation | Finding) -> str:
    return f"{shown(remark.path)}: {remark.message}" if remark.path else remark.message


def _section(title: str, items: Sequence[str], leading: Sequence[str] = ()) -> list[str]:
    """`leading` is what the backport's own author wrote, of which nothing is left out."""
    items = list(dict.fromkeys(filter(None, (_without_tags(one_line(item)) for item in items))))
    if len(items) > _MAX_ITEMS:
        items[_MAX_ITEMS - 1 :] = [f"({len(items) - _MAX_ITEMS + 1} more)"]
    own = (_without_tags(" ".join(printable(item).split())) for item in leading)
    items = [*dict.fromkeys(filter(None, own)), *items]
    wrapper = textwrap.TextWrapper(
        _WIDTH, "- ", "  ", break_long_words=False, break_on_hyphens=False
    )
    return ["\n".join([title, *map(wrapper.fill, items)])] if items else []


def _without_tags(text: str) -> str:
    return _TAG.sub(r"\1", text)
