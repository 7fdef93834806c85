# C headers and the sanitizer for builds in the sandbox; flock, unshare and mount for its tests.
apt-get install -y -qq libc6-dev libasan8 mount util-linux >/dev/null
