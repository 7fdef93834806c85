"""The jobs of one executor, in memory and on disk."""

import logging
import threading
from functools import cache, partial

from backporter_api.errors import Code, ExecutorError
from backporter_api.receipts import sha256
from backporter_api.v1 import executor_pb2 as pb
from backporter_executor.checks.model import Watch
from backporter_executor.config import Config, WorkspaceConfig
from backporter_executor.job.job import Job
from backporter_executor.job.opening import ReadUpload
from backporter_executor.sandbox.policy import SandboxPolicy
from backporter_executor.sandbox.scratch import remove_tree
from backporter_executor.sandbox.select import select_sandbox
from backporter_executor.workspaces.model import Site

log = logging.getLogger(__name__)


class Jobs:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._folder = config.state_dir / "jobs"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._jobs: dict[str, Job] = {}
        self._opening: set[str] = set()
        self._changed = threading.Condition()
        self.sandbox = cache(partial(select_sandbox, config.sandbox))

    def workspace(self, name: str) -> WorkspaceConfig:
        if name not in self._config.workspaces:
            raise ExecutorError(Code.UNKNOWN_WORKSPACE, f"there is no workspace {name[:80]!r}")
        return self._config.workspaces[name]

    def restore(self) -> None:
        """Take up the jobs that an earlier executor left, and finish what it began to publish."""
        for job_dir in self._folder.iterdir():
            try:
                job = self._jobs[job_dir.name] = Job.restore(
                    job_dir, partial(self._site, job_dir.name)
                )
                job.settle()
            except (ExecutorError, OSError, ValueError) as error:
                if isinstance(error, ExecutorError) and error.code == Code.UNKNOWN_JOB:
                    remove_tree(job_dir)
                else:
                    log.error("job %s cannot be taken up: %s", job_dir.name, error)

    def open(
        self, client: str, request: pb.OpenJobRequest, read_upload: ReadUpload, watch: Watch
    ) -> pb.OpenJobResponse:
        if not 0 < len(request.request_id) <= 128:
            raise ExecutorError(Code.INVALID_ARGUMENT, "give a request_id of 1 to 128 characters")
        job_id = sha256(f"{client}\n{request.request_id}".encode())[:32]
        site = self._site(job_id, request)
        with self._changed:
            self._changed.wait_for(lambda: job_id not in self._opening)
            if job := self._jobs.get(job_id):
                repeated: pb.OpenJobResponse = job.journal.reply_to(request)
                return repeated
            site.job_dir.mkdir()
            self._opening.add(job_id)
        try:
            job = self._jobs[job_id] = Job.open(site, client, read_upload, watch)
        except BaseException:
            remove_tree(site.job_dir)
            raise
        finally:
            with self._changed:
                self._opening.remove(job_id)
                self._changed.notify_all()
        return job.journal.opened

    def find(self, client: str, job_id: str) -> Job:
        job = self._jobs.get(job_id)
        if job is None or job.resources.spec.client != client:
            raise ExecutorError(Code.UNKNOWN_JOB, f"there is no job {job_id[:80]!r}")
        return job

    def close(self, client: str, job_id: str) -> None:
        if job_id in self._jobs:
            self.find(client, job_id).delete()
            self._jobs.pop(job_id, None)

    def suspend(self) -> None:
        for job in list(self._jobs.values()):
            job.suspend()

    def _site(self, job_id: str, request: pb.OpenJobRequest) -> Site:
        config, workspace = self._config, self.workspace(request.workspace)
        policy = SandboxPolicy(
            read=workspace.sandbox_read,
            env=workspace.sandbox_env,
            hidden=tuple(filter(None, [config.state_dir, config.socket])),
            timeout=workspace.check_timeout,
            memory_mb=workspace.check_memory_mb,
        )
        cache_dir = config.cache_dir or config.state_dir / "cache"
        return Site(workspace, request, self.sandbox, policy, self._folder / job_id, cache_dir)
