"""The author, message and origin in the text above a diff, in each form that tools write it."""

import email.utils
import re
import textwrap
import time
from datetime import UTC, datetime, timedelta, timezone

from msgspec.structs import replace

from backporter_api.limits import FIX_URL
from backporter_api.origins import origin_lines, origins_of
from backporter_api.text import printable
from backporter_executor.fixes.mail import Mail
from backporter_executor.fixes.model import Fix

_MESSAGE_END = re.compile(
    r"^(?:---[ \t]*$|Index: |diff -|={60,}$|Only in \S+: |[ \t]+diff -.*\n\Z)", re.MULTILINE
)
_CLAIMED_ID = re.compile(r"(?:From|commit) (?!0{40})([0-9a-f]{40,64})\b")
_SHOWN_COMMIT = re.compile(r"commit (?:[0-9a-f]{40}|[0-9a-f]{7,}\b.*\n(?:Author|Merge):)")
_MERCURIAL = re.compile(r"^# HG changeset patch *\n(?:# .*\n)*", re.MULTILINE)
_DIFFSTAT_LINE = re.compile(r"^ (?:\S.*\||\d+ files? changed).*", re.MULTILINE)
_SUBJECT_TAGS = re.compile(r"^(?:\[(?=[^\]]*\b(?:PATCH|RFC))[^\]]*\] *)+", re.IGNORECASE)


def describe(prose: str, mail: Mail | None) -> Fix:
    """A fix that still lacks its diff. Of a mail, `prose` is the body."""
    prose = printable(prose)  # a message may be pasted from a terminal, with its colours
    text = _MESSAGE_END.split(prose, maxsplit=1)[0]
    claimed = _CLAIMED_ID.match(mail.head if mail else text)
    if mail:
        sender = mail.sender or _take_field(mail.head, "Author|From")[0]
        author, message = _author(sender, mail.date), _paragraphs(mail.subject, text)
    elif _SHOWN_COMMIT.match(text):
        author, message = _shown_commit(text)
    elif header := _MERCURIAL.search(text):
        author, message = _changeset(header)
    else:
        author, message = _tagged(text)
    origin = _take_field(mail.head + text if mail else text, "Origin")[0]
    origins = origins_of(f"Origin: {origin}")
    url = next((each for each in origins if re.fullmatch(FIX_URL, each) and "@" not in each), "")
    commit = next((each for each in origins if re.fullmatch("[0-9a-f]{40}", each)), "")
    fix = Fix(author, message, claimed[1] if claimed else commit, url=url)
    return with_origins_in(f"{mail.head if mail else ''}\n{prose}", fix)


def with_origins_in(notes: str, fix: Fix) -> Fix:
    """`fix`, with the lines of `notes` that say what it is a backport of added to its message.

    People also write them among a mail's headers, above it, and below its `---`. Without them a
    backport would pass for upstream's own fix, and be compared with itself.
    """
    known = set(map(str.strip, fix.message.split("\n")))
    lines = origin_lines(_DIFFSTAT_LINE.sub("", notes))
    added = "\n".join(dict.fromkeys(line for line in lines if line.strip() not in known))
    return replace(fix, message=_paragraphs(fix.message, added)) if added else fix


def _shown_commit(text: str) -> tuple[str, str]:
    """What `git show` and `git log` print."""
    head, _, body = text.partition("\n\n")
    author = _author(_take_field(head, "Author")[0], _take_field(head, "Date|AuthorDate")[0])
    indented = re.split(r"(?m)^(?= ?\S)", body, maxsplit=1)[0]
    return author, _paragraphs(textwrap.dedent(indented))


def _changeset(header: re.Match[str]) -> tuple[str, str]:
    """What `hg export` prints. Its date is in seconds, with the zone in seconds to the west."""
    fields = dict(re.findall(r"(?m)^# (User|Date|Node ID) +(.*\S)", header[0]))
    date = ""
    if given := re.fullmatch(r"(\d{1,10})(?:\.\d+)? (-?[0-7]?\d{1,4})", fields.get("Date", "")):
        zone = timezone(timedelta(minutes=-int(given[2]) // 60))
        date = datetime.fromtimestamp(int(given[1]), zone).isoformat()
    above, below = header.string[: header.start()], header.string[header.end() :]
    origin = f"(from Mercurial changeset {fields['Node ID']})" if "Node ID" in fields else ""
    return _author(fields.get("User", ""), date), _paragraphs(below, above, origin)


def _tagged(text: str) -> tuple[str, str]:
    """Free text, in which Debian's DEP-3 fields may stand anywhere."""
    description, rest = _take_field(text, "Description|Subject")
    sender, rest = _take_field(rest, "Author|From")
    date, rest = _take_field(rest, "Date|Last-Update")
    author = _author(sender.partition("\n")[0], date) if "://" not in sender else ""
    if not description:
        return author, _paragraphs(rest if author else text)
    subject, _, more = description.strip().partition("\n")
    more = re.sub(r"(?m)^\.$", "", textwrap.dedent(more))  # a lone dot is an empty line
    return author, _paragraphs(_SUBJECT_TAGS.sub("", subject), more, rest)


def _take_field(text: str, names: str) -> tuple[str, str]:
    """The value of the first field with one of `names`, and the text without that field."""
    if not (field := re.search(rf"(?im)^(?:{names}):[ \t]*(.*(?:\n[ \t]+\S.*)*)\n?", text)):
        return "", text
    return field[1], text[: field.start()] + text[field.end() :]


def _paragraphs(*parts: str) -> str:
    text = "\n\n".join(part.strip("\n").rstrip() for part in map(printable, parts) if part.strip())
    return f"{text}\n" if text else ""


def _author(sender: str, date: str) -> str:
    name, has_address, rest = printable(sender).partition("<")
    name, address = email.utils.unquote(name.strip()), rest.partition(">")[0]
    if not has_address and "@" in name:
        name, address = email.utils.parseaddr(name[:200])
    name, address = (" ".join(re.sub(r"[<>]", "", part).split()) for part in (name, address))
    return f"{name or address} <{address}> {_git_date(date)}" if name or address else ""


def _git_date(date: str) -> str:
    for parse in (datetime.fromisoformat, email.utils.parsedate_to_datetime):
        try:
            moment = parse(date.strip())
        except (ValueError, OverflowError):
            continue
        moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        return f"{max(0, int(moment.timestamp()))} {f'{moment:%z}'[:5]}"
    return f"{int(time.time())} +0000"
