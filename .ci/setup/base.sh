# The sandbox, and the tools of the programs that the tests backport onto.
apt-get install -y -qq bubblewrap cmake gcc git make patch >/dev/null
