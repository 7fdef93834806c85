"""What the operator decides: where to listen, which workspaces to offer, and to whom."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from backporter_api.errors import Code, ExecutorError
from backporter_executor.sandbox.levels import Requested

MAX_CONFIG_BYTES = 1 << 20
OPERATOR = "local"  # the client that the executor's own user is
CLIENT_NAME = re.compile(r"\w[\w.@-]{0,63}", re.ASCII)
_HOST_AND_PORT = re.compile(r"([\w.-]+|\[[0-9a-fA-F:.]+\]):([0-9]{1,5})", re.ASCII)


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or Path.cwd(), path).absolute()


def _address(listen: str, info: ValidationInfo) -> str:
    if path := re.fullmatch(r"unix:(?://)?(.+)", listen):
        return f"unix:{_beside_the_file(Path(path[1]), info)}"
    if not (found := _HOST_AND_PORT.fullmatch(listen)) or not 0 < int(found[2]) < 1 << 16:
        raise ValueError("must be unix:PATH or HOST:PORT")
    return listen


HostPath = Annotated[Path, AfterValidator(_beside_the_file)]
AssuranceLevel = Literal["review", "equivalent", "proven"]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class WorkspaceConfig(_Section):
    # The source: a Git repository, or a Yocto build directory.
    repo: HostPath | None = None
    build_dir: HostPath | None = None
    upstream: HostPath | None = None
    mirror_dir: HostPath | None = None

    # Shell lines. `build = false` says that there is no build; a recipe is built by BitBake.
    build: str | Literal[False] | None = None
    test: str | None = None
    reproducer: str | None = None

    # What a client may do. Paths are globs, in which * also matches a slash.
    allow: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    accept_patches: bool = False
    require: AssuranceLevel = "review"

    generated: tuple[str, ...] = ()
    stage_exclude: tuple[str, ...] = ()
    sandbox_read: tuple[HostPath, ...] = ()
    sandbox_env: dict[str, str] = {}
    check_timeout: PositiveFloat = 7200
    check_memory_mb: PositiveInt | None = None

    # For recipes.
    meta_layer: HostPath | None = None
    bbappend: bool = False
    ptest: bool = False
    bitbake_env: dict[str, str] = {}  # PATH, MACHINE and the like, as the user's BitBake has them

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.repo) == bool(self.build_dir):
            raise ValueError("give either repo or build_dir")
        if self.repo and (self.build is None or self.build == ""):
            raise ValueError("give a build command, or build = false")
        if self.build_dir and self.build:
            raise ValueError("BitBake builds a recipe: give no build command")
        return self

    @property
    def commands(self) -> dict[str, str]:
        lines = {"build": self.build, "test": self.test, "reproducer": self.reproducer}
        return {name: line for name, line in lines.items() if line}

    @property
    def checks(self) -> list[str]:
        """In the order that they run."""
        if not self.build_dir:
            return list(self.commands)
        return ["build"] * (self.build is None) + [*self.commands] + ["ptest"] * self.ptest


class ClientConfig(_Section):
    """Known by its certificate's common name over TLS, and by `uid` on a Unix socket."""

    workspaces: tuple[str, ...]
    read_only: bool = False  # it may open dry runs only
    uid: NonNegativeInt | None = None
    jobs: PositiveInt | None = None  # its share of the open jobs


class TlsConfig(_Section):
    cert: HostPath
    key: HostPath
    client_ca: HostPath


class Limits(_Section):
    jobs: int = Field(default=64, gt=0, le=4096)
    checks: int = Field(default=16, gt=0, le=4096)
    min_free_disk_mb: int = Field(default=64, ge=0, le=2**32)
    uploads_mb: int = Field(default=256, gt=0, le=2**32)  # for each client
    idle_seconds: float = Field(default=24 * 3600, gt=0, le=2**32)
    drain_seconds: float = Field(default=25, ge=0, le=2**32)


class Config(_Section):
    listen: Annotated[str, AfterValidator(_address)]
    state_dir: HostPath
    cache_dir: HostPath | None = None  # kept stages; under state_dir by default
    sandbox: Requested = "auto"
    hidden: tuple[HostPath, ...] = ()  # from every check, as the executor's own files are
    token: str | None = None  # for a private executor, whose one client bears it on every call
    tls: TlsConfig | None = None
    limits: Limits = Field(default_factory=Limits)
    workspaces: dict[str, WorkspaceConfig] = {}
    clients: dict[str, ClientConfig] = {}

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        if not self.socket and not self.tls:
            raise ValueError("listening on HOST:PORT needs [tls] with cert, key and client_ca")
        if self.socket and self.tls:
            raise ValueError("[tls] is for HOST:PORT, not for a Unix socket")
        if self.token is not None and (self.tls or self.clients or not self.token):
            raise ValueError("a token must not be empty, nor stand beside [tls] or [clients]")
        return self

    @model_validator(mode="after")
    def _has_sound_clients(self) -> Self:
        uids = [client.uid for client in self.clients.values()]
        for name, client in self.clients.items():
            if name == OPERATOR or not CLIENT_NAME.fullmatch(name):
                raise ValueError(f"a client cannot be named {name!r}")
            if unknown := set(client.workspaces).difference(self.workspaces):
                raise ValueError(f"clients.{name}: there is no workspace {min(unknown)!r}")
            if client.uid is not None and uids.count(client.uid) > 1:
                raise ValueError(f"clients.{name}: another client has uid {client.uid} too")
        return self

    @property
    def socket(self) -> Path | None:
        return Path(self.listen.removeprefix("unix:")) if self.listen.startswith("unix:") else None

    @property
    def secrets(self) -> tuple[Path, ...]:
        """All that no check may reach."""
        own = self.state_dir, self.socket, self.tls.key if self.tls else None
        return (*filter(None, own), *self.hidden)


def load_config(path: Path) -> Config:
    """Read a TOML file. Relative paths in it are taken from its own folder."""
    import tomllib  # a private executor has no file

    try:
        with path.open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
        if len(data) > MAX_CONFIG_BYTES:
            raise ValueError("it is over 1 MiB")
        return parse_config(tomllib.loads(data.decode("utf-8-sig")), path.absolute().parent)
    except (OSError, ValueError, ExecutorError) as error:
        problem = error.strerror if isinstance(error, OSError) else error
        raise ExecutorError(Code.INVALID_ARGUMENT, f"{path}: {problem}") from error


def parse_config(values: Any, folder: Path | None = None) -> Config:
    try:
        return Config.model_validate(values, context=folder)
    except ValidationError as error:
        # A misspelt key also leaves a required one missing. The misspelling is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        key = ".".join(map(str, first["loc"]))
        problem = {
            "extra_forbidden": f"unknown key {key}",
            "missing": f"missing key {key}",
        }.get(first["type"], f"{key}: {first['msg'].removeprefix('Value error, ')}")
        raise ExecutorError(Code.INVALID_ARGUMENT, problem.removeprefix(": ")) from error
