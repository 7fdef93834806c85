"""Write the stubs of every .proto file, or with --check fail if the committed ones are stale."""

import sys
import tempfile
from importlib.resources import files
from pathlib import Path

from grpc_tools import protoc  # type: ignore[import-untyped]

PROTO_ROOT = Path(__file__).resolve().parent.parent / "proto"
PLUGINS = Path(sys.executable).parent


def generate(out: Path) -> None:
    status = protoc.main(
        [
            "protoc",
            f"--proto_path={PROTO_ROOT}",
            f"--proto_path={files('grpc_tools') / '_proto'}",
            f"--plugin=protoc-gen-mypy={PLUGINS / 'protoc-gen-mypy'}",
            f"--plugin=protoc-gen-mypy_grpc={PLUGINS / 'protoc-gen-mypy_grpc'}",
            f"--python_out={out}",
            f"--grpc_python_out={out}",
            f"--mypy_out=quiet:{out}",
            f"--mypy_grpc_out=quiet:{out}",
            *map(str, sorted(PROTO_ROOT.rglob("*.proto"))),
        ]
    )
    if status:
        sys.exit(status)


def stubs_in(root: Path) -> dict[Path, bytes]:
    return {path.relative_to(root): path.read_bytes() for path in root.glob("*/*/*_pb2*.py*")}


def check() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        generate(Path(scratch))
        differing = stubs_in(Path(scratch)).items() ^ stubs_in(PROTO_ROOT).items()
    if stale := sorted({str(path) for path, _ in differing}):
        sys.exit(f"stale stubs, run `make stubs`: {', '.join(stale)}")


if __name__ == "__main__":
    check() if sys.argv[1:] == ["--check"] else generate(PROTO_ROOT)
