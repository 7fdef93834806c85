"""The flow of one function, read from the depth and the kind of its statements.

    0  p = malloc(n);
    1  if (!p)
    2      return -1;
    3  if (n > max)
    4      goto out;        # leading_to(4) is 3, 1 and 0, and following(4) is 6 and 7
    5  use(p);
    6  out:
    7  free(p);

Loops are taken to run once, and nothing is known of what a condition's value is.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from backporter_executor.semantics.effects import Effect, bare_call, effects_in, is_report
from backporter_executor.semantics.outcomes import constant_returned
from backporter_executor.semantics.phrases import Assignment, Call, assignment_in, paths_in
from backporter_executor.semantics.sections import SectionStatement
from backporter_executor.syntax.model import Declaration, Words

_INLINE_CONDITIONS = frozenset({"if", "unless"})  # as in Ruby's `return if done`
_CLOSURES = frozenset({"function", "func", "=>"})
_TRIES = ("try", "begin")
_CATCHES = ("catch", "except", "rescue")
_ALWAYS_RUN = ("finally", "ensure")
THROWS = ("throw", "raise", "fail")
_LEAVING_A_BLOCK = ("break", "continue", "next")


class Body:
    def __init__(self, items: Sequence[SectionStatement]) -> None:
        self.items = items
        self._declarations: dict[str, list[tuple[int, Declaration]]] = {}

    @cached_property
    def paths(self) -> list[set[str]]:
        """The variables of each statement."""
        return [paths_in(each.language, each.words) for each in self.items]

    @cached_property
    def assignments(self) -> list[Assignment | None]:
        return [_assignment(each) for each in self.items]

    @cached_property
    def effects(self) -> list[list[Effect]]:
        return [
            list(effects_in(item.language, item.words, assignment)) if item.depth else []
            for item, assignment in zip(self.items, self.assignments, strict=True)
        ]

    def bare_call(self, index: int) -> Call | None:
        item = self.items[index]
        return bare_call(item.language, item.words) if item.kind == "plain" else None

    def only_reports(self, index: int) -> bool:
        call = self.bare_call(index)
        return call is not None and is_report(call)

    def sets(self, index: int, path: str) -> bool:
        assignment = self.assignments[index]
        return assignment is not None and path in assignment.targets

    def declaration(self, index: int, name: str) -> int | None:
        """The statement that declares the local or parameter `name` for this one."""
        anywhere = None
        for other, found in reversed(self._declarations_of(name)):
            item = self.items[other]
            if not item.depth and found.kind != "parameter":
                continue
            is_in_head = other <= index and (not item.depth or index in self.block(other))
            if found.reach == "function" and index in self.function_around(other):
                anywhere = other
            elif (
                is_in_head or (found.reach != "inner" and self._is_on_the_way(index, other))
            ) and (other <= index or found.reach == "block"):
                return other
        return anywhere

    def is_conditional(self, index: int) -> bool:
        item = self.items[index]
        is_inline = bool(_INLINE_CONDITIONS.intersection(item.words)) and "else" not in item.words
        is_inline &= "{" not in item.words[:-1]  # there it is in the body of a lambda
        return item.kind in ("condition", "loop") or is_inline or item.words[:2] == ("else", "if")

    def always_leaves(self, index: int) -> bool:
        return self.items[index].kind == "exit" and not self.is_conditional(index)

    def leaves_function(self, index: int) -> bool:
        item = self.items[index]
        return item.kind == "exit" and item.words[0] not in _LEAVING_A_BLOCK

    def heads_around(self, index: int) -> Iterator[int]:
        """From the inside out."""
        while (index := self._parents[index]) >= 0:
            yield index

    def block(self, head: int) -> range:
        """A statement and those in the block that it heads."""
        return range(head, self._ends[head])

    def function_around(self, index: int) -> range:
        """The body of the innermost function or closure, or else all the statements."""
        heads = (head for head in self.heads_around(index) if self._starts_function(head))
        head = next(heads, None)
        return range(len(self.items)) if head is None else self.block(head)[1:]

    def branches_before(self, head: int) -> Iterator[int]:
        """For an `else` or a `catch`, the heads of the earlier branches, from the nearest on."""
        while (item := self.items[head]).kind in ("else", "handler") and item.words[
            0
        ] not in _TRIES:
            head = next((i for i in reversed(range(head)) if self.items[i].depth <= item.depth), -1)
            if head < 0 or self.items[head].kind not in ("condition", "else", "handler"):
                return
            yield head

    def leading_to(self, index: int) -> Iterator[int]:
        """The statements that may have run before this one, from the nearest on."""
        around = set(self.heads_around(index))
        other_branches = {each for head in around for each in self.branches_before(head)}
        for earlier in reversed(range(self.function_around(index).start, index)):
            closed = [head for head in self.heads_around(earlier) if head not in around]
            if not any(
                (head in other_branches and self.items[head].kind != "handler")
                or self._is_dead_end(head, around)
                for head in closed
            ):
                yield earlier

    def dominates(self, earlier: int, index: int) -> bool:
        """Whether `earlier` has surely run."""
        parent = self._parents[earlier]
        return earlier < index and (parent < 0 or index in self.block(parent))

    def following(self, index: int, *, is_taken: bool = False) -> Iterator[int]:
        """The statements that may run after this one, up to an exit that is surely taken.

        `is_taken` says that this one is such an exit, though it may have a condition of its own.
        """
        end, start, seen = self.function_around(index).stop, index, set()
        while index not in seen:
            seen.add(index)
            is_sure = self.always_leaves(index) and self._is_on_the_way(start, index)
            if not is_sure and not (is_taken and len(seen) == 1):
                index += 1
                while index < end and self._is_other_branch(start, index):
                    index = self._ends[index]
            elif (target := self._target(index)) is None:
                return
            else:
                index = start = target
            if index >= end:
                return
            yield index

    def after_exit(self, exit_: int) -> list[int]:
        """What still runs once an exit is taken: the code at its label, and each `finally`."""
        onward = list(self.following(exit_, is_taken=True))
        for head in range(exit_, self.function_around(exit_).stop):
            if self.items[head].words[0] in _ALWAYS_RUN:
                tried = [*self.branches_before(head)]
                if not tried or exit_ >= tried[-1] or self.items[tried[-1]].kind != "handler":
                    onward += self.block(head)
        return onward

    def skipped_by(self, exit_: int) -> list[int]:
        """The statements that would surely have run but for an exit, if no other were taken."""
        end = self.function_around(exit_).stop
        if not self.leaves_function(exit_) and (target := self._target(exit_)):
            end = target
        run = set(self.after_exit(exit_)) if self.leaves_function(exit_) else set()
        return [i for i in range(exit_ + 1, end) if self._is_on_the_way(exit_, i) and i not in run]

    def handlers_around(self, index: int) -> dict[tuple[Words, Words], int]:
        """What each clause that guards the statement catches, and how that clause ends."""
        found = {}
        for head in range(index, self.function_around(index).stop):
            item = self.items[head]
            tried = [*self.branches_before(head)] if item.words[0] in _CATCHES else None
            if tried is not None and (not tried or index in self.block(tried[-1])):
                own = item.language.declared(item)
                caught = tuple(w for w in item.words if w[0].isupper() and w not in own)
                exits = [
                    self.items[i].words for i in self.block(head) if self.items[i].kind == "exit"
                ]
                ending = (exits[-1][0], *constant_returned(exits[-1])) if exits else ()
                found[caught, ending] = head
        return found

    def _target(self, index: int) -> int | None:
        """Where a `goto` or a `break` goes on."""
        words = self.items[index].words
        if words[0] == "goto":
            labels = (i for i, each in enumerate(self.items) if each.words == (words[1], ":"))
            return next(labels, None)
        heads = (h for h in self.heads_around(index) if self.items[h].kind in ("loop", "switch"))
        head = None if self.leaves_function(index) else next(heads, None)
        return None if head is None else self._ends[head]

    def _is_on_the_way(self, start: int, index: int) -> bool:
        parent = self._parents[index]
        return parent < 0 or start in self.block(parent)[1:]

    def _is_other_branch(self, start: int, index: int) -> bool:
        if self.items[index].kind != "else":
            return False
        return any(start in self.block(head) for head in self.branches_before(index))

    def _is_dead_end(self, head: int, around: set[int]) -> bool:
        """Whether nothing in a block leads on to a statement that has the heads `around`."""
        last = self._ends[head] - 1
        if self._starts_function(head):
            return "defer" not in self.items[head].words
        if self._parents[last] != head or not self.always_leaves(last):
            return False
        return self.leaves_function(last) or self._parents[head] in around

    def _starts_function(self, head: int) -> bool:
        item = self.items[head]
        is_closure = item.kind != "case" and bool(_CLOSURES.intersection(item.words))
        return item.is_body_mark or item.kind == "function" or is_closure

    def _declarations_of(self, name: str) -> list[tuple[int, Declaration]]:
        """Kept, or each use of a name would look at all the others."""
        if name not in self._declarations:
            users = ((index, self.items[index]) for index in self._mentions.get(name, ()))
            self._declarations[name] = [
                (index, found)
                for index, item in users
                if (found := item.language.declared(item).get(name))
            ]
        return self._declarations[name]

    @cached_property
    def _mentions(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for index, item in enumerate(self.items):
            for word in set(item.words):
                found[word].append(index)
        return found

    @cached_property
    def _parents(self) -> list[int]:
        return parents_of(self.items)

    @cached_property
    def _ends(self) -> list[int]:
        ends = list(range(1, len(self.items) + 1))
        for index in reversed(range(len(self.items))):
            if (parent := self._parents[index]) >= 0:
                ends[parent] = max(ends[parent], ends[index])
        return ends


def parents_of(items: Sequence[SectionStatement]) -> list[int]:
    """For each statement, the one that heads its block, or -1."""
    parents: list[int] = []
    for index, item in enumerate(items):
        parent = index - 1
        while parent >= 0 and items[parent].depth >= item.depth:
            parent = parents[parent]
        parents.append(parent)
    return parents


def _assignment(item: SectionStatement) -> Assignment | None:
    if item.kind in ("function", "type", "import", "directive") or item.is_mark:
        return None
    # Asking what a statement of C declares takes a parse, so `n = 1` is not asked about.
    may_declare = "=" in item.words[2:] or bool(item.declares)
    declared = list(item.language.declared(item)) if may_declare else []
    return assignment_in(item.language, item.words, declared)
