"""What the operator decides: where to listen, which workspaces to offer, and to whom."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from backporter_api.errors import Code, ExecutorError

MAX_CONFIG_BYTES = 1 << 20


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or Path.cwd(), path).absolute()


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

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.repo) == bool(self.build_dir):
            raise ValueError("give either repo or build_dir")
        if self.repo and (self.build is None or self.build == ""):
            raise ValueError("give a build command, or build = false")
        return self

    @property
    def commands(self) -> dict[str, str]:
        lines = {"build": self.build, "test": self.test, "reproducer": self.reproducer}
        return {name: line for name, line in lines.items() if line}


class Config(_Section):
    listen: str
    state_dir: HostPath
    cache_dir: HostPath | None = None  # kept stages; under state_dir by default
    sandbox: Literal["auto", "bubblewrap", "landlock", "external"] = "auto"
    token: str | None = None  # when set, every call must bear it
    workspaces: dict[str, WorkspaceConfig] = {}

    @property
    def socket(self) -> Path | None:
        return Path(self.listen.removeprefix("unix:")) if self.listen.startswith("unix:") else None


def load_config(path: Path) -> Config:
    """Read a TOML file. Relative paths in it are taken from its own folder."""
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
