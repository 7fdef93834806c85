"""`backporter run`: one backport, or a batch of them.

Its private executor, `args.started`, is already loading. A run from metadata and a check of the
model are imported only when asked for: they need pydantic, and a plain run must not wait for that.
"""

import argparse
import contextlib
import threading
from importlib import import_module

from backporter.base.console import Console
from backporter.base.errors import UsageError
from backporter.client.connection import Connection
from backporter.client.spec import JobSpec
from backporter.client.target import Target
from backporter.commands.options.batch import translate_foreign_flags
from backporter.output.folder import Out
from backporter.output.summary import present
from backporter.session.policy import Policy
from backporter.workflow import run_job


def run(args: argparse.Namespace) -> int:
    translate_foreign_flags(args, Console())
    if args.continues:
        return int(import_module("backporter.commands.continue").as_option_of_run(args))
    policy = Policy.from_args(args)
    if args.verify_backend:
        from backporter.commands.doctor_checks import check_models, report

        return report(check_models(policy))
    if _is_planned(args):
        from backporter.commands.run_from_metadata import run_from_metadata

        return run_from_metadata(args, policy)
    return _run_given_fix(args, policy)


def _is_planned(args: argparse.Namespace) -> bool:
    """Whether there is more to it than one job with the fixes that were typed."""
    if args.mark_not_applicable and (args.fix or args.cve_info or not args.cve_id):
        raise UsageError("--mark-not-applicable takes --cve-id ID, and no fix")
    has_branches = len({*args.each_onto}) > 1 or len({*args.each_build_dir}) > 1
    is_listed = (
        args.cve_info or args.cve_list or args.report or args.shard or (args.feed and args.recipe)
    )
    return bool(
        has_branches or is_listed or (args.cve_id and not args.fix and not args.prerequisite)
    )


def _run_given_fix(args: argparse.Namespace, policy: Policy) -> int:
    target = Target.from_args(args, policy.redactor)
    if not args.fix:
        raise UsageError("give --fix with a revision, a patch file or a commit URL, or --cve-id")
    label = (*args.cve_id, "run")[0]
    with (
        Out.claim(args.out, label) as out,
        Connection(target, out.path, args.started) as connection,
    ):
        if policy.model:
            threading.Thread(target=_load_model_loop).start()
        result = run_job(connection, JobSpec.from_args(args, target.repo), policy, out, Console())
    return present(result, as_json=args.json)


def _load_model_loop() -> None:
    """With its HTTP client, that takes about as long as the executor does to start and to merge."""
    with contextlib.suppress(Exception):  # a run that needs it imports it again, and reports that
        import_module("backporter.agent.loop")
