#!/usr/bin/env bash
# What the tests of check-ins need: the real node-cron, and the programs that crontabs ping with.
set -euo pipefail

apt-get install -y -qq --no-install-recommends curl wget openssl systemd bsdutils tzdata
make -C "$(dirname "$0")/../.." clients/node/node_modules
