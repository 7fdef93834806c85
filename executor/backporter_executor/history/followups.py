"""Upstream's second thoughts: later commits that name a fix, or soon rewrite what it added."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from backporter_api.errors import ExecutorError
from backporter_api.text import one_line
from backporter_executor.base.findings import Finding
from backporter_executor.fixes.model import Fix
from backporter_executor.git.objects import Commit, time_of
from backporter_executor.git.queries import SHORTEST_ID, query, since
from backporter_executor.git.store import Difference, Store
from backporter_executor.history.rewrites import Edit, code_difference, edit_of, rewrites
from backporter_executor.semantics.quoting import quotation

_MAX_COMMITS = 20
_MIN_SUBJECT = 20  # a shorter one, such as "Fix a leak", names no one commit
_COPY = r"cherry[- ]picked from|^\W*upstream commit|^commit \w+ upstream|^\W*backport|backport\]"
_REVERT = r"\brevert"
_MENDS = r"^\s*fixes\b|\bfix(es)? (an?|the) |regress|\bbroke|introduced|caused by|incomplete"
_VERBS = {"REVERTED_UPSTREAM": "reverts", "MENDED_UPSTREAM": "mends", "FOLLOW_UP": "follows up"}
# How a commit says which pull request it came in by.
_OWN_REQUEST = re.compile(
    r"\A.*\([#!](\d+)\)$|\AMerge pull request #(\d+)|^See merge request \S*!(\d+)"
    r"|^(?:Closes|PR|PR-URL|Pull-Request|Part-of):? (?:#|<?\S+/(?:pull|merge_requests)/)(\d+)",
    re.MULTILINE,
)
_REQUEST_MARKS = ("#", "!", "/pull/", "/merge_requests/", "PR ")


def later_commits(
    store: Store, fix: Fix, tips: Sequence[str], series: Sequence[Fix]
) -> list[Finding]:
    """Those that `series` lacks. One that leaves the code's statements as they are only informs."""
    findings: list[Finding] = []
    try:
        findings += _naming_commits(store, fix, tips, series)
        findings += _rewriting_commits(store, fix, tips, series, findings)
    except ExecutorError:  # the time is up, or an object is missing
        message = "the search for later commits that revert or mend this fix did not finish"
        findings.append(Finding("HISTORY_NOT_SEARCHED", "", message, about_code=False))
    return findings


def _naming_commits(
    store: Store, fix: Fix, tips: Sequence[str], series: Sequence[Fix]
) -> Iterator[Finding]:
    """By its id, its subject or its pull request."""
    seen = {each.subject for each in (fix, *series)}  # a commit's copies keep its subject
    own = {each.commit for each in series}
    for oid in _candidates(store, fix, tips):
        commit = store.commit(oid)
        code = _relation(fix, commit)
        is_second_try = commit.subject == fix.subject and code == "MENDED_UPSTREAM"
        if not code or oid in own or (commit.subject in seen and not is_second_try):
            continue
        difference = code_difference(store, commit)
        edit = edit_of(store, difference)
        own_edit = edit and edit_of(store, _fixed(store, fix))
        if edit and _is_copy(edit, own_edit):
            continue
        code = "REVERTED_UPSTREAM" if _takes_back(edit, own_edit) else code
        seen.add(commit.subject)
        path, message = next(iter(difference), ""), _sentence(oid, commit, _VERBS[code])
        yield Finding(code, path, message, about_code=edit is None or any(edit), commit=oid)


def _rewriting_commits(
    store: Store, fix: Fix, tips: Sequence[str], series: Sequence[Fix], named: Sequence[Finding]
) -> list[Finding]:
    if not (tips and store.holds_commit(fix.commit)):
        return []
    seen = {each.subject for each in series if each.commit != fix.commit}
    seen |= {store.commit(each.commit).subject for each in named}
    time, findings = time_of(store.commit(fix.commit).committer), []
    later = rewrites(store, fix.commit, _fixed(store, fix), time, tips)
    for oid, path, words, is_correction in later:
        commit = store.commit(oid)
        if commit.subject not in seen and not store.git.is_ancestor(oid, fix.commit):
            seen.add(commit.subject)
            code, verb = "REWRITTEN_UPSTREAM", f"rewrites {quotation(words)} of"
            edits = (
                edit_of(store, x) for x in (code_difference(store, commit), _fixed(store, fix))
            )
            if is_correction and _takes_back(*edits):
                code, verb = "REVERTED_UPSTREAM", _VERBS["REVERTED_UPSTREAM"]
            message = _sentence(oid, commit, verb)
            findings.append(Finding(code, path, message, about_code=is_correction, commit=oid))
    return findings


def _sentence(oid: str, commit: Commit, verb: str) -> str:
    subject = one_line(commit.subject, 120)
    return f'upstream\'s {oid[:12]} ("{subject}") {verb} this fix, and is not in the series'


def _fixed(store: Store, fix: Fix) -> Difference:
    is_held = store.holds_commit(fix.commit)
    return code_difference(store, store.commit(fix.commit), fix.parent) if is_held else {}


def _is_copy(later: Edit, fix: Edit | None) -> bool:
    """A backport names its fix in words of its own, but makes mostly the same edit."""
    if not fix:
        return False
    shared = (later.added & fix.added).total() + (later.removed & fix.removed).total()
    return 2 * shared > fix.added.total() + fix.removed.total()


def _takes_back(later: Edit | None, fix: Edit | None) -> bool:
    """Whatever its message says, it removes most of the fix and puts nothing new in its place."""
    if not (later and fix) or later.added - fix.removed:
        return False
    undone = (later.removed & fix.added).total() + later.added.total()
    return 2 * undone > fix.added.total() + fix.removed.total()


def _candidates(store: Store, fix: Fix, tips: Sequence[str]) -> list[str]:
    """Oldest first. A date ends the walk: with ^fix, Git would go back to the oldest branch."""
    is_held = store.holds_commit(fix.commit)
    committer = store.commit(fix.commit).committer if is_held else ""
    dates = [time_of(each) for each in (fix.author, committer) if each]
    patterns = [f"--grep={text}" for text in _spellings(fix)]
    if not (tips and patterns and dates):
        return []
    options = ("--fixed-strings", "--no-merges", "--reverse", "--ignore-missing", *patterns)
    starts = "\n".join([*tips, ""]).encode()
    found_ids = query(
        store, "rev-list", *options, since(min(dates)), "--stdin", stdin=starts
    ).split()
    naming = (oid for oid in found_ids if _relation(fix, store.commit(oid)))  # #12 also finds #123
    # An earlier attempt at the fix may have had the same subject, and been reverted.
    later = (oid for oid in naming if not _is_earlier(store, oid, fix, is_held))
    return list(islice(later, _MAX_COMMITS))


def _is_earlier(store: Store, oid: str, fix: Fix, is_held: bool) -> bool:
    if is_held:
        return store.git.is_ancestor(oid, fix.commit)
    return time_of(store.commit(oid).committer) < time_of(fix.author)


def _spellings(fix: Fix) -> list[str]:
    digits = [fix.commit[:SHORTEST_ID]] if fix.commit.strip("0") else []
    is_telling = len(fix.subject) >= _MIN_SUBJECT and fix.subject.isprintable()
    requests = [mark + number for number in _requests(fix.message) for mark in _REQUEST_MARKS]
    return [*digits, *([f'"{fix.subject}"'] if is_telling else []), *requests]


def _requests(message: str) -> set[str]:
    return {"".join(groups) for groups in _OWN_REQUEST.findall(message)}


def _relation(fix: Fix, commit: Commit) -> str | None:
    """How the sentences that name the fix speak of it."""
    # Another commit of the same pull request, or a backport that keeps the fix's subject, has the
    # number too. Neither looks back on the fix.
    is_alongside = fix.subject in commit.subject
    requests = set() if is_alongside else _requests(fix.message) - _requests(commit.message)
    sentences = re.split(r"\n\s*\n|(?<=\.)\s+|\n(?=[\w-]+: )", commit.message)
    naming = "\n".join(" ".join(each.split()) for each in sentences if _names(fix, requests, each))
    wording = naming.replace(fix.subject, "")

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, wording, re.IGNORECASE | re.MULTILINE))

    if not naming:
        return None
    if says(_REVERT):
        return "REVERTED_UPSTREAM"
    if says(_MENDS):
        return "MENDED_UPSTREAM"
    return None if says(_COPY) else "FOLLOW_UP"


def _names(fix: Fix, requests: set[str], text: str) -> bool:
    ids = re.findall(rf"(?<![0-9a-f])[0-9a-f]{{{SHORTEST_ID},64}}\b", text)
    numbers = re.findall(rf"(?:{'|'.join(_REQUEST_MARKS)})(\d+)\b", text)
    by_subject = len(fix.subject) >= _MIN_SUBJECT and f'"{fix.subject}"' in text
    return by_subject or not requests.isdisjoint(numbers) or any(map(fix.commit.startswith, ids))
