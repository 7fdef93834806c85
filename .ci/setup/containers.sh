# An engine for the container test, and the tool that makes its base image without a registry.
apt-get install -y -qq --no-install-recommends mmdebstrap podman runc >/dev/null
