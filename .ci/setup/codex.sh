# The real Codex CLI, at the release whose requests the gateway is tested with.
command -v npm >/dev/null || apt-get install -y -qq --no-install-recommends nodejs npm >/dev/null
npm install --prefix /opt/codex --no-audit --no-fund --silent @openai/codex@0.177.3
export PATH="$PATH:/opt/codex/node_modules/.bin"
