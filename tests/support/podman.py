"""Podman behind Docker's API, and our images built on it, with no image registry."""

import contextlib
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from support import needs
from support.serve import wait_until

ROOT = Path(__file__).parents[2]
BASE = "localhost/backporter-test-base:bookworm"
# Podman's own defaults can be above the host's hard limits, and then nothing starts.
ULIMITS = {
    name: min(4096, resource.getrlimit(kind)[1] % 2**32)
    for name, kind in (("nofile", resource.RLIMIT_NOFILE), ("nproc", resource.RLIMIT_NPROC))
}
_LABEL = "org.opencontainers.image.title=backporter"
_SETTINGS = f"""
[containers]
default_ulimits = {[f"{name}={limit}:{limit}" for name, limit in ULIMITS.items()]}
[engine]
runtime = "runc"  # crun refuses hybrid cgroups
cgroup_manager = "cgroupfs"
events_logger = "file"
"""


@contextlib.contextmanager
def engine():
    """Yield the variables that lead testcontainers and `podman` to a service of our own."""
    for program in ("podman", "runc", "mmdebstrap"):
        needs.program(program)
    if os.geteuid() != 0:
        needs.unavailable("the container tests need root, to give each container its own uid")
    with tempfile.TemporaryDirectory(prefix="bp-") as folder:
        settings, socket = Path(folder, "containers.conf"), Path(folder, "podman.sock")
        settings.write_text(_SETTINGS)
        variables = {"CONTAINERS_CONF": str(settings), "DOCKER_HOST": f"unix://{socket}"}
        command = ["podman", "system", "service", "--time=0", variables["DOCKER_HOST"]]
        with subprocess.Popen(command, env=os.environ | variables) as service:
            try:
                wait_until(lambda: socket.exists() or service.poll() is not None)
                if service.poll() is not None:
                    needs.unavailable("Podman cannot run here")
                yield variables | {"TESTCONTAINERS_RYUK_DISABLED": "true"}
            finally:
                service.terminate()
                prune = ["podman", "image", "prune", "--force", "--filter", f"label={_LABEL}"]
                subprocess.run(prune, env=os.environ | variables, capture_output=True)


def make_base_image(folder):
    """A minimal Debian. It stays in Podman's storage for the next run."""
    if subprocess.run(["podman", "image", "exists", BASE]).returncode:
        tar = folder / "base.tar"
        _run("mmdebstrap", "--variant=apt", "--dpkgopt=force-unsafe-io", "bookworm", tar)
        _run("podman", "import", tar, BASE)
        tar.unlink()


def make_context(folder):
    """What the Containerfile reads, with wheels that the host's pip fetches by its own settings."""
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    for name in ("proto", "executor", "orchestrator", "containers"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wanted = *project["project"]["dependencies"], *project["build-system"]["requires"]
    for_the_base = "--python-version=3.11", "--only-binary=:all:"
    wheels = folder / "containers/wheels"
    _run(sys.executable, "-m", "pip", "download", *for_the_base, "--dest", wheels, *wanted)


def image(context, target, packages=""):
    from testcontainers.core.image import DockerImage

    return DockerImage(
        context,
        tag=f"localhost/backporter-test-{target}:{os.getpid()}",
        dockerfile_path="containers/Containerfile",
        target=target,
        buildargs={"BASE": BASE, "PIP_NO_INDEX": "1", "PACKAGES": packages},
        network_mode="host",
        docker_client_kw={"timeout": 1800},
    )


def confined(image, **options):
    """A container as compose.yaml confines it."""
    from docker.types import Ulimit
    from testcontainers.core.container import DockerContainer

    container = DockerContainer(str(image)).with_kwargs(
        read_only=True,
        cap_drop=["ALL"],
        security_opt=["no-new-privileges"],
        ulimits=[Ulimit(name=name, soft=limit, hard=limit) for name, limit in ULIMITS.items()],
        **options,
    )
    return container.with_tmpfs_mount("/tmp", "exec,mode=1777")


def _run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
