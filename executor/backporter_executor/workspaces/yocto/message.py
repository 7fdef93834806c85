"""The lines that Yocto's reviewers look for, in a patch and in the layer's commit."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from backporter_api.ids import is_cve
from backporter_api.text import one_line, printable
from backporter_executor.fixes.format import quote_diff_lines
from backporter_executor.fixes.model import Fix
from backporter_executor.workspaces.model import Delivery
from backporter_executor.workspaces.patch_queue.headers import trailers_for

_NVD, _OSV = "https://nvd.nist.gov/vuln/detail", "https://osv.dev/vulnerability"
_MAX_SUBJECT = 90
_MAX_SUMMARY = 1000
_TRAILER = re.compile(r"^[\w-]+: \S", re.MULTILINE)
_OWN_STATUS = re.compile(r"^Upstream-Status: Backport\b", re.MULTILINE)
_MENTION = re.compile(r"(?<!\w)@(?=\w)")  # a mirror of the layer would notify that user


def upstream_status(fix: Fix | None, link: str) -> list[str]:
    if fix is None:
        return ["Upstream-Status: Inappropriate [adapts a backport to this version]"]
    if _OWN_STATUS.search(fix.message):
        return []
    origin = link or fix.commit
    return [f"Upstream-Status: Backport [{origin}]" if origin else "Upstream-Status: Backport"]


def layer_message(
    recipe: str,
    delivery: Delivery,
    messages: Sequence[str],
    flaw: str = "",
    fix_links: Sequence[str] = (),
) -> str:
    """`messages` are those of the delivery's commits, and `flaw` is an advisory's description."""
    links = [f"{_NVD if is_cve(name) else _OSV}/{name}" for name in delivery.cve_ids]
    links += dict.fromkeys(filter(None, fix_links))
    paragraphs = [_quoted(flaw), *_account(delivery.fixes, messages)]
    account = _MENTION.sub("", "\n\n".join(dict.fromkeys(filter(None, paragraphs))))
    references = "\n".join(["References:", *links]) if links else ""
    parts = [_subject(recipe, delivery), account, references, trailers_for(delivery, messages)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _subject(recipe: str, delivery: Delivery) -> str:
    ids = delivery.cve_ids
    if not ids:
        summary = _MENTION.sub("", delivery.fixes[-1].subject) or "backport a fix"
        return one_line(f"{recipe}: {summary}", _MAX_SUBJECT)
    subject = f"{recipe}: fix {', '.join(ids)}"
    if len(subject) > _MAX_SUBJECT and len(ids) > 1:
        subject = f"{recipe}: fix {ids[0]} and {len(ids) - 1} more"
    return one_line(subject, _MAX_SUBJECT)


def _account(fixes: Sequence[Fix], messages: Sequence[str]) -> Iterator[str]:
    """The flaw in upstream's words, and all that the job added to their messages."""
    originals = [printable(fix.message).strip() for fix in fixes]
    for message in messages:
        theirs = max(filter(message.startswith, originals), key=len, default="")
        subject, *body = (theirs or message.partition("\n\n")[0]).split("\n\n")
        yield _wrapped(f'{"Backport" if theirs else "Add"} "{one_line(subject, 200)}".')
        if body and not _TRAILER.search(body[0]):
            yield _quoted(body[0])
        *added, _trailers = message.removeprefix(theirs or subject).strip().split("\n\n")
        yield from (quote_diff_lines(printable(paragraph)) for paragraph in added)


def _quoted(text: str) -> str:
    """Somebody else's words, of which no line can then pass for a tag or the start of a diff."""
    return _wrapped(textwrap.shorten(printable(text), _MAX_SUMMARY), indent="> ")


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text,
        72,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
