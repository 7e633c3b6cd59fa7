#!/usr/bin/env bash
# The OpenTelemetry SDK for Node.js and winston's bridge to it, which e2e/bridges logs through.
set -euo pipefail

make -C "$(dirname "$0")/../.." e2e/bridges/node/node_modules
