"""Working through a plan, one job after the other on one executor."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from backporter.batch.choice import spec_for
from backporter.batch.plan import Item, Plan
from backporter.batch.record import Batch
from backporter.connection import Connection
from backporter.console import Console
from backporter.errors import BackporterError, ExitStatus, Interrupted, UsageError, explained
from backporter.out import RESULT, Out
from backporter.policy import Policy
from backporter.reports.verdict import tone_of
from backporter.result import Result, Usage
from backporter.spec import JobSpec
from backporter.workflow import run_job
from backporter_api import ExecutorError


@dataclass
class Runner:
    connection: Connection
    shared: JobSpec  # what the command line says of every job
    policy: Policy
    skipped_sources: Sequence[str]
    console: Console

    def run_one(self, item: Item, out: Out) -> Result:
        if item.problem:
            raise item.problem
        shared = replace(self.shared, recipe=self._recipe_of(item))
        if self._has_recipes and not shared.recipe:
            raise UsageError(f"the metadata names no recipe for {item.cve}: give --recipe")
        spec = spec_for(item, shared, self.skipped_sources, self.connection, self.console)
        return run_job(self.connection, spec, self.policy, out, self.console)

    def run_all(self, plan: Plan, top: Out, on_result: Callable[[Result], None]) -> Batch:
        """One CVE's failure does not stop the rest. Ctrl-C does."""
        top.check_free_for_batch()
        self.connection.executor.capabilities()  # an executor that cannot start fails them all
        batch = Batch(cve_ids=plan.cve_ids)
        for number, item in enumerate(plan.items, 1):
            self.console.say(f"[{number}/{len(plan.items)}] {item.cve} {item.entry.name}".rstrip())
            result = self._result_of(item, top)
            self.console.say(f"  {result.status}: {result.reason}", tone_of(result))
            if result.published_ref and self.shared.branch:
                self.shared = replace(self.shared, onto=self.shared.branch, branch=None)
            batch.results.append(result)
            batch.save(top)
            on_result(result)
            if result.exit_status == ExitStatus.INTERRUPTED:
                break
        batch.save(top)
        return batch

    def _result_of(self, item: Item, top: Out) -> Result:
        try:
            with Out.claim(top.path / item.cve) as out:
                return self._still_done(out) or self.run_one(item, out)
        except (BackporterError, ExecutorError, OSError) as error:
            failure = explained(error)
        except KeyboardInterrupt:
            failure = Interrupted()
        return Result(cve_ids=[item.cve], recipe=self._recipe_of(item)).stopped_by(failure)

    def _still_done(self, out: Out) -> Result | None:
        """An earlier result counts while its commit is on the branch. A recipe is read anew."""
        with contextlib.suppress(OSError, ValueError):
            earlier = Result.read(out.path / RESULT)
            if earlier.published_ref and earlier.commit and not earlier.recipe:
                branch = self.shared.branch or self.shared.onto or ""
                workspace = self.connection.target.workspace
                (found,) = self.connection.executor.look_up(workspace, [earlier.commit], (), branch)
                if found.in_history:
                    reason = f"an earlier run made {earlier.commit[:12]}, which is still there"
                    skipped = {"status": "already_applied", "reason": reason, "usage": Usage()}
                    return earlier.model_copy(update=skipped)
        return None

    def _recipe_of(self, item: Item) -> str | None:
        return (
            (self.shared.recipe or item.entry.name.strip() or None) if self._has_recipes else None
        )

    @cached_property
    def _has_recipes(self) -> bool:
        offered = self.connection.executor.capabilities().workspaces
        return any(w.has_recipes for w in offered if w.id == self.connection.target.workspace)
