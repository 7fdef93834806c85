"""Random sequences of RPCs, against what must hold after every one of them.

What was checked is not taken from the executor: the build prints a hash of the files that it saw.
"""

import collections
import contextlib
import hashlib
import itertools
import re

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from backporter_api import TOOLS, Code, Executor, ExecutorError
from backporter_executor.git.store import Store
from support.executor import running_executor
from support.repos import Repo

SCOPE = ["a.txt", "b.txt"]
BASE = {"a.txt": "one\n", "b.txt": "one\n", "other.txt": "other\n", "dir/inner.txt": "inner\n"}
BUILD = "sum=$(cat a.txt b.txt 2>/dev/null | sha256sum); ! grep -s BAD ?.txt && echo PASSED $sum"

paths = st.sampled_from([*SCOPE * 4, "other.txt", "new.txt", "dir", ".", "../a.txt", ".git/config"])
path_lists = st.just(SCOPE) | st.lists(paths, max_size=2)
texts = st.sampled_from(
    ["good\n", "better\n", "BAD\n", "one\n", "", "<<<<<<< a\n=======\n>>>>>>> b\n"]
)
revisions = st.sampled_from(["fix1", "main", "main^", "HEAD", "absent"])
ARGUMENTS = {
    "path": paths,
    "paths": path_lists,
    "revision": revisions,
    "resolutions": st.fixed_dictionaries({"path": paths, "region": st.just(1), "text": texts}).map(
        lambda resolution: [resolution]
    ),
    "hunks": st.fixed_dictionaries({"old_text": texts, "new_text": texts}).map(lambda hunk: [hunk]),
    "check": st.just("build"),
}


def arguments_of(name):
    def strategy(key, schema):
        if key in ARGUMENTS:
            return ARGUMENTS[key]
        if "enum" in schema:
            return st.sampled_from(schema["enum"])
        return st.integers(0, 2) if schema["type"] == "integer" else texts

    schema = TOOLS[name].function["function"]["parameters"]
    required = {key: strategy(key, schema["properties"][key]) for key in schema.get("required", ())}
    return st.tuples(st.just(name), st.fixed_dictionaries(required))


any_call = st.sampled_from(sorted(TOOLS.keys() - {"finish"})).flatmap(arguments_of)


class Calls(RuleBasedStateMachine):
    def __init__(self, world):
        super().__init__()
        self.world, self.repo, self.job = world, world.repo, None

    @initialize(conflicts=st.booleans())
    def open(self, conflicts):
        self.repo.git("reset", "-q", "--hard", self.world.bases[conflicts])
        self.base_tree, self.checkout = self.repo.tree, self.repo.snapshot()
        self.job = self.world.executor.open_job("w", [self.world.fix], no_rules=True)
        self.objects = Store(self.world.state / "jobs" / self.job.id / "git")
        self.passed, self.last = set(), None
        self.job.apply_fixes(self.see)

    def teardown(self):
        if self.job:
            self.objects.close()
            self.job.close()

    def see(self, line):
        self.passed.update(re.findall(r"^PASSED (\w+)", line))

    def call(self, name, arguments, preview=False):
        before, request_id = self.job.receipts[-1], str(next(self.world.ids))
        if "expected_sha256" in arguments:
            data = self.objects.file(before.tree, arguments["path"]) or b""
            arguments = arguments | {"expected_sha256": hashlib.sha256(data).hexdigest()}
        options = {"request_id": request_id, "preview": preview, "on_progress": self.see}
        try:
            reply = self.job.call(name, arguments, **options)
        except ExecutorError as error:
            if error.code in (Code.INTERNAL, Code.ENVIRONMENT, Code.BAD_REPLY):
                raise
            self.world.seen[error.code] += 1
            return {}
        assert not preview or self.job.receipts[-1].tree == before.tree
        self.last = name, arguments, options, reply
        return reply

    @rule(calls=st.lists(any_call, min_size=1, max_size=4), preview=st.sampled_from([0, 0, 0, 1]))
    def any_tools(self, calls, preview):
        for name, arguments in calls:
            self.call(name, arguments, bool(preview))
            self.nothing_outside_the_scope_has_changed()

    @rule(path=paths, text=texts, build_first=st.booleans())
    def edit_and_record(self, path, text, build_first):
        if build_first:
            self.call("build_recipe", {})
        self.call("write_file", {"path": path, "content": text})
        self.call("git_stage", {"paths": [path]})
        self.call("git_cherry_pick_continue", {})
        self.call("git_commit", {"paths": [path], "message": "Adapt"})

    @precondition(lambda self: self.last)
    @rule()
    def repeat(self):
        name, arguments, options, reply = self.last
        count = len(self.job.receipts)
        assert self.job.call(name, arguments, **options) == reply
        assert len(self.job.receipts) == count

    @rule(build_first=st.booleans(), conflicts=st.booleans())
    def claim_done(self, build_first, conflicts):
        if build_first:
            self.call("build_recipe", {})
        reply = self.call("finish", {"status": "done", "reason": ""})
        if not (outcome := reply.get("outcome")):
            self.world.seen["unbuilt"] += "not been built" in str(reply)
            return
        self.world.seen[outcome["status"]] += 1
        assert (self.repo.head, self.repo.tree) == (outcome["commit"], self.job.receipts[-1].tree)
        files = self.repo.snapshot()[3]
        published = b"".join(files.pop(path, b"") for path in SCOPE)
        assert hashlib.sha256(published).hexdigest() in self.passed
        assert b"<<<<<<<" not in published
        assert files == {name: text.encode() for name, text in BASE.items() if name not in SCOPE}
        self.teardown()
        self.open(conflicts)

    @rule(text=texts, build_last=st.booleans())
    def edit_and_claim_done(self, text, build_last):
        self.edit_and_record("a.txt", text, build_first=not build_last)
        self.claim_done(build_last, conflicts=False)

    @invariant()
    def nothing_outside_the_scope_has_changed(self):
        assert set(self.objects.diff(self.base_tree, self.job.receipts[-1].tree)) <= set(SCOPE)

    @invariant()
    def the_checkout_is_untouched_until_done(self):
        assert self.repo.snapshot() == self.checkout


class World:
    def __init__(self, folder, stack):
        self.repo, self.state = Repo.create(folder / "repo"), folder / "state"
        self.fix = self.repo.diverge(BASE, {"a.txt": "fixed\n", "b.txt": "fixed\n"})
        self.bases = [self.repo.head, self.repo.commit({"a.txt": "drifted\n"})]
        self.repo.git("checkout", "-q", "main")
        self.repo.commit({"other.txt": "upstream moved on\n"})
        self.repo.git("checkout", "-q", "stable")
        workspaces = {"w": {"repo": self.repo.path, "build": BUILD}}
        address = stack.enter_context(running_executor(self.state, workspaces))
        self.executor = stack.enter_context(Executor(address))
        self.ids, self.seen = itertools.count(), collections.Counter()


def test_scope_and_evidence_hold_after_every_call(tmp_path):
    with contextlib.ExitStack() as stack:
        world = World(tmp_path, stack)
        quick = settings(max_examples=10, stateful_step_count=12)
        run_state_machine_as_test(lambda: Calls(world), settings=quick)
    # Or the sequences never came near what they are meant to try.
    assert all(world.seen[kind] for kind in ("done", "unbuilt", Code.OUT_OF_SCOPE)), world.seen
