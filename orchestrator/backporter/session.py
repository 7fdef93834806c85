"""One open job and all that goes with it while we work on it."""

from dataclasses import dataclass

from backporter.checkpoint import Checkpoint
from backporter.console import Console
from backporter.out import Out
from backporter.policy import Policy
from backporter.transcript import Transcript
from backporter_api import Job


@dataclass(frozen=True)
class Session:
    job: Job
    out: Out
    policy: Policy
    state: Checkpoint
    transcript: Transcript
    console: Console

    def save(self) -> None:
        self.state.save(self.out, self.policy.redactor)
