"""What feeds say of a flaw, in one form. None of it is checked here: that takes the source."""

import contextlib
import re
import unicodedata
from dataclasses import dataclass, field
from typing import Literal

from backporter.base.errors import UsageError
from backporter.fixes.urls import parse_fix_url

LeadKind = Literal["fix", "range_end", "link", "introduced", "prerequisite"]

COMMIT_ID = re.compile(r"[0-9a-f]{7,64}")
WEB_ADDRESS = re.compile(r"""https?://[^\s<>\[\](){}"']*[^\s<>\[\](){}"'.,;]""")
_NUMBERED = re.compile(
    r"(?P<repo>https?://[^/]+/.+?)(/-)?/(?P<page>pulls?|issues|merge_requests)/(?P<number>\d{1,9})"
    r"(/files|/commits|/diffs|/changes|\.patch|\.diff)?/?(?![?].*commit_id=)([?#].*)?"
)
_IN_A_REPOSITORY = re.compile(r"(https?://[^/@]+/[\w.+/-]+?)(/-)?/(commits?|pulls?|patch)/.*")


@dataclass(frozen=True)
class Lead:
    """A pointer to a commit. The fields up to `number` are those of the executor's Lead."""

    source: str
    kind: LeadKind
    commit: str = ""
    subject: str = ""
    author_time: int = 0
    number: int = 0
    url: str = ""
    package: str = ""  # the one that the feed speaks of, where it tells several apart
    patch: str = ""  # a layer's own backport of the commit

    @property
    def repository(self) -> str:
        """The URL to clone, where the link's own form shows it."""
        found = _NUMBERED.fullmatch(self.url) or _IN_A_REPOSITORY.fullmatch(self.url)
        return found[1] if found else ""


@dataclass
class Advisory:
    ids: list[str] = field(default_factory=list)
    leads: list[Lead] = field(default_factory=list)
    repositories: list[str] = field(default_factory=list)  # those that it calls affected
    problems: list[str] = field(default_factory=list)  # feeds and records that could not be read
    description: str = ""  # of the flaw, by the first feed that has one

    def add(self, other: "Advisory") -> None:
        self.description = self.description or other.description
        self.ids = list(dict.fromkeys([*self.ids, *other.ids]))
        self.leads = list(dict.fromkeys([*self.leads, *other.leads]))
        self.repositories = list(dict.fromkeys([*self.repositories, *other.repositories]))
        self.problems = list(dict.fromkeys([*self.problems, *other.problems]))


def bare(value: str) -> str:
    """An id, a link or a keyword that may have been copied out of a sentence, or typed wide."""
    return unicodedata.normalize("NFKC", value).strip().rstrip(".,;)\N{IDEOGRAPHIC FULL STOP}")


def leads_at(url: str, source: str, kind: LeadKind, package: str = "") -> list[Lead]:
    """The lead that a link gives, if it is to a commit, a pull request or an issue."""
    url = bare(url)
    if numbered := _NUMBERED.fullmatch(url):
        # Whatever closed an issue may be the fix, but only the issue itself is vouched for.
        kind = "link" if numbered["page"] == "issues" and kind == "fix" else kind
        return [Lead(source, kind, number=int(numbered["number"]), url=url, package=package)]
    with contextlib.suppress(UsageError):
        if (found := parse_fix_url(url)).kind == "commit" and found.commit:
            return [Lead(source, kind, found.commit, url=url, package=package)]
    return []


def leads_to(commit: str, source: str, kind: LeadKind, repository: str = "") -> list[Lead]:
    """The lead that an id gives, if it is one. Ranges also begin at "0" and end at versions."""
    if not COMMIT_ID.fullmatch(commit := bare(commit).lower()) or not commit.strip("0"):
        return []
    # Other sites have other forms of address, and a wrong one would go into the patch.
    is_forge = re.match(r"https://(github\.com|codeberg\.org|gitlab\.[^/]+)/", repository)
    url = f"{repository.rstrip('/').removesuffix('.git')}/commit/{commit}" if is_forge else ""
    return [Lead(source, kind, commit, url=url)]


def base_recipe(name: str) -> str:
    """A recipe's native and SDK variants come from its file, and share its patches."""
    return name.removeprefix("nativesdk-").removesuffix("-native")


def project_name(text: str) -> str:
    """One spelling for a package's, a recipe's or a repository's name, to compare them by.

    "python3-requests" and "https://github.com/psf/requests.git" are both "requests".
    """
    name = re.sub(r"(/v\d+|\.git)?/*$", "", text.strip().lower(), count=1)
    name = re.split(r"[/:]", name)[-1].replace("_", "-")
    name = re.sub(r"^(nativesdk-)?(python3?-|ruby-|node-|golang-|rust-)?(lib)?", "", name)
    return re.sub(r"(-portable|-?[\d.]+)?(-native)?$", "", name, count=1) or name
