"""What a passing build adds to the findings, and what it takes from them."""

from collections.abc import Sequence

from backporter_executor.base.findings import Finding
from backporter_executor.job.core.step import Step
from backporter_executor.job.work.evidence import BUILD, evidence_for
from backporter_executor.semantics.lookup import FROM_A_LIBRARY
from backporter_executor.syntax.lines import LINES
from backporter_executor.syntax.path_kinds import kind_of
from backporter_executor.syntax.registry import language_of


def with_build(step: Step, findings: Sequence[Finding]) -> list[Finding]:
    """A build that read a file has shown that a library has the names in it.

    That it did not read one only informs: for that file, the result is as good as with no build.
    """
    if BUILD not in step.resources.checker.names:
        return list(findings)
    runs = [set(each.unread_paths) for each in step.state.evidence if each.tree == step.head_tree]
    built = evidence_for(step, BUILD, step.head_tree)
    message = "no check read this file, so their passing does not show that it builds or works"

    def is_cleared(finding: Finding) -> bool:
        if not (built and built.succeeded and built.shows_reads):
            return False
        return FROM_A_LIBRARY in finding.message and finding.path not in built.unread_paths

    return [each for each in findings if not is_cleared(each)] + [
        Finding("NOT_READ_BY_CHECKS", path, message, about_code=False)
        for path in sorted(set.intersection(*runs) if runs else ())
        if kind_of(path) == "code" and language_of(path) is not LINES
    ]
