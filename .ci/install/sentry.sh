#!/usr/bin/env bash
# Sentry's SDKs for Python and Node.js, which e2e/sentry reports through.
set -euo pipefail

apt-get install -y -qq --no-install-recommends python3-sentry-sdk
make -C "$(dirname "$0")/../.." e2e/sentry/node/node_modules
