# buf checks the proto; grpcurl and jq run the session that docs/reuse.md shows.
command -v npm >/dev/null || apt-get install -y -qq --no-install-recommends nodejs npm >/dev/null
apt-get install -y -qq jq >/dev/null
npm install --prefix /opt/buf --no-audit --no-fund --silent @bufbuild/buf@1.76.0
micromamba create -y -q -p /opt/grpcurl -c conda-forge grpcurl=1.9.3 >/dev/null
export PATH="$PATH:/opt/buf/node_modules/.bin:/opt/grpcurl/bin"
