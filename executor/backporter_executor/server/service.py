"""What each RPC does, apart from the transport."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any

from backporter_api import API_VERSION, limits
from backporter_api.errors import Code, ExecutorError
from backporter_api.methods import Method
from backporter_api.plain import enum_values, snake_case
from backporter_api.v1 import executor_pb2 as pb
from backporter_executor.checks.model import Watch
from backporter_executor.config import Config, WorkspaceConfig
from backporter_executor.git.process import git_version
from backporter_executor.server.jobs import Jobs
from backporter_executor.server.uploads import Uploads
from backporter_executor.workspaces.lookup import look_up
from backporter_executor.workspaces.model import level_of


@dataclass(frozen=True)
class Caller:
    name: str
    watch: Watch


class Service:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.jobs = Jobs(config)
        self._uploads = Uploads(config.state_dir / "uploads")

    def answer(self, method: Method, caller: Caller, request: Any) -> Any:
        if method.is_step:
            return self.jobs.find(caller.name, request.call.job_id).run(request, caller.watch)
        return getattr(self, snake_case(method.name))(caller, request)

    def get_capabilities(
        self, caller: Caller, request: pb.GetCapabilitiesRequest
    ) -> pb.GetCapabilitiesResponse:
        reply = pb.GetCapabilitiesResponse(
            api_version=API_VERSION,
            version=version("backporter"),
            git_version=git_version(),
            workspaces=itertools.starmap(_workspace_info, self._config.workspaces.items()),
            limits={name.lower(): n for name, n in vars(limits).items() if name.startswith("MAX_")},
        )
        try:
            sandbox = self.jobs.sandbox()
            reply.sandbox, reply.landlock_abi = level_of(sandbox), sandbox.landlock_abi or 0
        except ExecutorError as error:
            reply.sandbox_problem = str(error)
        return reply

    def upload_patch(
        self, caller: Caller, requests: Iterator[pb.UploadPatchRequest]
    ) -> pb.UploadPatchResponse:
        first = next(requests, pb.UploadPatchRequest())
        self._require_patches_accepted(first.workspace)
        pieces = (each.piece for each in itertools.chain([first], requests))
        return pb.UploadPatchResponse(sha256=self._uploads.store(caller.name, pieces))

    def look_up_revisions(
        self, caller: Caller, request: pb.LookUpRevisionsRequest
    ) -> pb.LookUpRevisionsResponse:
        workspace = self.jobs.workspace(request.workspace)
        found = look_up(workspace, request, self._config.state_dir)
        return pb.LookUpRevisionsResponse(revisions=found)

    def open_job(self, caller: Caller, request: pb.OpenJobRequest) -> pb.OpenJobResponse:
        if any(fix.patch_sha256 for fix in request.fixes):
            self._require_patches_accepted(request.workspace)
        read_upload = partial(self._uploads.read, caller.name)
        return self.jobs.open(caller.name, request, read_upload, caller.watch)

    def get_job(self, caller: Caller, request: pb.GetJobRequest) -> pb.GetJobResponse:
        return self.jobs.find(caller.name, request.job_id).describe(request.after_sequence)

    def read_artifact(
        self, caller: Caller, request: pb.ReadArtifactRequest
    ) -> pb.ReadArtifactResponse:
        job = self.jobs.find(caller.name, request.job_id)
        return pb.ReadArtifactResponse(piece=job.read_artifact(request.name, request.offset))

    def close_job(self, caller: Caller, request: pb.CloseJobRequest) -> pb.CloseJobResponse:
        self.jobs.close(caller.name, request.job_id)
        return pb.CloseJobResponse()

    def _require_patches_accepted(self, workspace: str) -> None:
        if not self.jobs.workspace(workspace).accept_patches:
            problem = f"workspace {workspace} accepts no patch files: name a revision that it holds"
            raise ExecutorError(Code.FORBIDDEN, problem)


def _workspace_info(name: str, workspace: WorkspaceConfig) -> pb.WorkspaceInfo:
    return pb.WorkspaceInfo(
        id=name,
        has_recipes=workspace.build_dir is not None,
        checks=workspace.commands,
        accepts_patches=workspace.accept_patches,
        least_assurance=enum_values(pb.Assurance)[workspace.require],
    )
