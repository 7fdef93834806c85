# The browser in which the report is tested.
apt-get install -y -qq --no-install-recommends chromium >/dev/null
