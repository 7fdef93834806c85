"""Idioms: where the two files say one thing in two ways again and again, the fix follows suit.

    upstream                       stable
    fail(ctx, "no name");          report(ctx->user, "no name");
    fail(job, "no size", n);       report(job->user, "no size", n);
    + fail(ctx, "too long");       report(ctx->user, "too long");     the result

The first two lines are the witnesses. They agree on the pattern `report($0->user, ...)`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from backporter_executor.base.sequences import align, cut, differences
from backporter_executor.resolve import thresholds
from backporter_executor.resolve.code.draft import Word
from backporter_executor.resolve.code.pairing import Pairing
from backporter_executor.resolve.code.wording import says_no_more
from backporter_executor.resolve.rules.renames import Renames, renamed
from backporter_executor.syntax.expressions import ACCESS, arguments
from backporter_executor.syntax.language import Language
from backporter_executor.syntax.model import Words

RULE = "idiom"

_STRING_PREFIX = re.compile(r'(?:L|U|u8?)(?=")')  # these choose an encoding, and no more


class _Part(NamedTuple):
    value: str | int  # a word, or the number of one of upstream's arguments
    lead: str  # the space before it
    prefix: str = ""  # what the argument loses, as the `L` of a string that goes into `TEXT()`


class _Pattern(NamedTuple):
    parts: tuple[_Part, ...]
    taken: int | None  # how many arguments it deals with, or None if upstream's is no call
    passes_rest: bool  # whether the other arguments follow `parts`, and then `)`
    dropped: tuple[tuple[int, Words], ...]  # the arguments that it leaves out, as they were seen


class Idiom(Struct, frozen=True):
    phrase: Words  # upstream's name with its qualifiers. A member's begins with its `.` or `->`.
    pattern: _Pattern

    def __str__(self) -> str:
        parts = (
            f"{lead}${v}" if isinstance(v, int) else lead + v for v, lead, _ in self.pattern.parts
        )
        rest = "...)" if self.pattern.parts[-1].value == "(" else ", ...)"
        ours = "".join(parts) + rest * self.pattern.passes_rest
        return f"upstream's {''.join(self.phrase)} is {ours} here"

    def variables(self, language: Language) -> set[str]:
        """Those that the pattern passes as arguments of its own."""
        words = [str(part.value) for part in self.pattern.parts]
        passed = words[words.index("(") :] if "(" in words else []
        return {b for a, b in pairwise(passed) if a not in ACCESS and language.is_name(b)}


Idioms = Mapping[Words, Idiom | None]  # None where the files differ, but not in one sure way


def find_idioms(pairing: Pairing, names: Renames) -> Idioms:
    """Those that are more than one name for another."""
    seen: dict[Words, list[_Pattern]] = defaultdict(list)
    for i, j in pairing.witnesses():
        for phrase, pattern in _witnesses(pairing, i, j, names):
            seen[phrase].append(pattern)
    found: dict[Words, Idiom | None] = {}
    for phrase, patterns in seen.items():
        if not all(_is_only_a_name(phrase, each) for each in patterns):
            needed = 1 if _is_a_getter(pairing, phrase, patterns[0]) else thresholds.IDIOM_WITNESSES
            is_sure = len(patterns) >= needed and len(set(patterns)) == 1
            is_standard = pairing.old.language.is_standard_name(phrase[-1])
            found[phrase] = Idiom(phrase, patterns[0]) if is_sure and not is_standard else None
    return found | dict(_longer_paths(pairing)) | dict(_shorter_paths(pairing))


def _longer_paths(pairing: Pairing) -> Iterator[tuple[Words, Idiom]]:
    """Each name that the stable code only reaches through another, as `conn->data` for `data`."""
    ways: dict[Words, list[Words]] = defaultdict(list)
    for i, j in pairing.witnesses():
        if not pairing.is_exact(i):
            theirs, ours = pairing.old.units[i].words, pairing.stable.units[j].words
            roots = _roots(theirs)
            for removed, added in differences(theirs, ours):
                way = ours[added.start : added.stop]
                is_way = not removed and len(way) % 2 == 0 and set(way[1::2]) <= ACCESS
                if is_way and removed.start in roots:
                    ways[roots[removed.start]].append(way)
    units = cut(pairing.stable.units, pairing.ours) if ways else ()
    direct = {phrase for unit in units for phrase in _roots(unit.words).values()}
    for phrase, seen in ways.items():
        if len(seen) >= thresholds.IDIOM_WITNESSES and len(set(seen)) == 1 and phrase not in direct:
            parts = tuple(_Part(word, "") for word in (*seen[0], *phrase))
            yield phrase, Idiom(phrase, _Pattern(parts, None, False, ()))


def _shorter_paths(pairing: Pairing) -> Iterator[tuple[Words, Idiom]]:
    """Each member that is a plain variable in the stable code, as `size` for `job.size`."""
    if not pairing.old.function_of(pairing.theirs):
        return  # one function's variable is unknown in another
    seen: list[Words] = []
    for i, j in pairing.witnesses():
        if not pairing.is_exact(i):
            theirs, ours = pairing.old.units[i].words, pairing.stable.units[j].words
            roots = _roots(theirs)
            for removed, added in differences(theirs, ours):
                if not added and len(removed) == 2 and removed.start in roots:
                    seen.append(theirs[removed.start : removed.stop + 1])
    units = cut(pairing.stable.units, pairing.ours) if seen else ()
    kept = {unit.words[n : n + 3] for unit in units for n in _roots(unit.words)}
    owners = Counter(phrase[:2] for phrase in seen)
    for phrase in set(seen) - kept:
        if owners[phrase[:2]] >= thresholds.IDIOM_WITNESSES and phrase[1] != "::":
            yield phrase, Idiom(phrase, _Pattern((_Part(phrase[-1], ""),), None, False, ()))


def _roots(words: Words) -> dict[int, Words]:
    """The first name of each path, with the `.`, `->` or `::` after it."""
    return {
        n: (word, after)
        for n, (word, after) in enumerate(pairwise(words))
        if after in ACCESS and word.isidentifier() and not (n and words[n - 1] in ACCESS)
    }


def rewritten(words: Sequence[Word], idioms: Sequence[Idiom]) -> list[Word]:
    result = list(words)
    for start in reversed(range(len(words) if idioms else 0)):
        texts = [word.text for word in result]
        is_member = start and texts[start - 1] in ACCESS
        for idiom in idioms:
            stop = start + len(idiom.phrase)
            if tuple(texts[start:stop]) == idiom.phrase and not is_member:
                if _sets_itself(texts[:start], idiom.pattern):
                    break
                result[start:] = _applied(idiom.pattern, result[start:], stop - start)
                break
    return result


def _sets_itself(before: Sequence[str], pattern: _Pattern) -> bool:
    """Whether `size = job.size` would become `size = size`."""
    target = [part.value for part in pattern.parts]
    return list(before[-2:]) in ([*target, "="], [*target, ":="])


def _applied(pattern: _Pattern, words: Sequence[Word], length: int) -> Sequence[Word]:
    """`words`, which begin with the phrase, in the pattern. As they were, if they do not fit it."""
    texts = [word.text for word in words]
    spans, end = arguments(texts, length) or ([], length)
    if pattern.taken is None:
        end = length
    elif end == length or not _fits(pattern, [tuple(cut(texts, span)) for span in spans]):
        return words
    result: list[Word] = []
    for value, lead, prefix in pattern.parts:
        first, *others = cut(words, spans[value]) if isinstance(value, int) else [Word(value)]
        result += [first._replace(text=first.text.removeprefix(prefix), lead=lead), *others]
    result[0] = words[0]._replace(text=result[0].text)
    if pattern.passes_rest and (rest := spans[pattern.taken :]):
        comma = [] if result[-1].text == "(" else [Word(",", lead="")]
        result += [*comma, words[rest[0].start]._replace(lead=" " * len(comma))]
        return [*result, *words[rest[0].start + 1 :]]
    return [*result, *words[end - pattern.passes_rest :]]


def _fits(pattern: _Pattern, given: Sequence[Words]) -> bool:
    """An argument that becomes a part of an expression must be a plain name, or a member of one."""
    taken = pattern.taken or 0
    if len(given) < taken or (len(given) > taken and not pattern.passes_rest):
        return False
    wrapped = (
        (given[v], prefix) for v, _, prefix in pattern.parts if isinstance(v, int) and prefix
    )
    if not all(len(words) == 1 and words[0].startswith(f'{prefix}"') for words, prefix in wrapped):
        return False
    values = ["", *(part.value for part in pattern.parts), ","]
    return all(given[n] == seen for n, seen in pattern.dropped) and all(
        set(given[value][1::2]) <= ACCESS or (before in ("(", ",") and after in (")", ","))
        for before, value, after in zip(values, values[1:], values[2:], strict=False)
        if isinstance(value, int)
    )


def _is_a_getter(pairing: Pairing, phrase: Words, pattern: _Pattern) -> bool:
    """As `getEnd()` is for `end`: the names themselves show that it is the same value."""
    ours = [str(part.value) for part in pattern.parts]
    is_bare = pattern.taken == 0 and not pattern.passes_rest
    return is_bare and says_no_more(pairing.old.language, ours, phrase)


def _is_only_a_name(phrase: Words, pattern: _Pattern) -> bool:
    """Whether the pattern has one name where upstream has one, and the same arguments."""
    length = 1 + (phrase[0] in ACCESS)
    is_call = pattern.taken == 0 and pattern.passes_rest
    is_plain = is_call or pattern.taken is None
    return is_plain and len(phrase) == length == len(pattern.parts) - is_call


def _witnesses(
    pairing: Pairing, i: int, j: int, names: Renames
) -> Iterator[tuple[Words, _Pattern]]:
    """What each call and each changed name of one statement has become in the stable one."""
    theirs, unit = pairing.old.units[i].words, pairing.stable.units[j]
    in_our_names = renamed(theirs, names)
    same = enumerate(range(len(theirs))) if theirs == unit.words else align(theirs, unit.words)
    place = dict(same) | {-1: -1, len(theirs): len(unit.words)}
    for last, word in enumerate(theirs):
        call = arguments(theirs, last + 1)
        goes_on = ACCESS.intersection(theirs[last + 1 : last + 2]) and last + 2 not in place
        if not pairing.old.language.is_name(word) or not (call or last not in place) or goes_on:
            continue
        start = last
        while start > 1 and theirs[start - 1] in ACCESS and {start, start - 2}.isdisjoint(place):
            start -= 2
        start -= start > 0 and theirs[start - 1] in ACCESS
        spans, stop = call or (None, last + 1)
        if start - 1 in place and stop in place and place[start - 1] + 1 < place[stop]:
            tokens = unit.tokens[place[start - 1] + 1 : place[stop]]
            ours = [
                _Part(pairing.stable.tokens[t].text, " " * bool(n and pairing.stable.gap(t)))
                for n, t in enumerate(tokens)
            ]
            given = None if spans is None else [tuple(cut(in_our_names, span)) for span in spans]
            yield theirs[start : last + 1], _pattern(given, ours)


def _pattern(given: Sequence[Words] | None, ours: list[_Part]) -> _Pattern:
    """`ours` with numbers in place of upstream's arguments, less those that both end with."""
    if given is None:
        return _Pattern(tuple(ours), None, False, ())
    texts, taken = [str(part.value) for part in ours], len(given)
    opening = texts.index("(") if "(" in texts else len(texts)
    spans, end = arguments(texts, opening) or ([], 0)
    passes_rest = end == len(texts)
    if passes_rest:
        while spans and taken and tuple(cut(texts, spans[-1])) == given[taken - 1]:
            spans, taken = spans[:-1], taken - 1
        ours = ours[: spans[-1].stop if spans else opening + 1]
    for number in sorted(range(taken), key=lambda n: -len(given[n])):
        size, prefix = len(given[number]), _STRING_PREFIX.match("".join(given[number]))
        spellings = {given[number]: ""}
        if prefix and size == 1:
            spellings[(given[number][0].removeprefix(prefix[0]),)] = prefix[0]
        for at in reversed(range(len(ours))):
            found = tuple(str(part.value) for part in ours[at : at + size])
            is_word = not any(isinstance(part.value, int) for part in ours[at : at + size])
            if is_word and found in spellings and not (at and ours[at - 1].value in ACCESS):
                ours[at : at + size] = [_Part(number, ours[at].lead, spellings[found])]
    used = {part.value for part in ours}
    dropped = tuple((n, given[n]) for n in range(taken) if n not in used)
    return _Pattern(tuple(ours), taken, passes_rest, dropped)
