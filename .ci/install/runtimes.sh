#!/usr/bin/env bash
# The runtimes whose real stack traces the fingerprint and log_tail tests read.
set -euo pipefail
for pair in lua:lua5.4 java:default-jdk-headless python3:python3; do
  command -v "${pair%:*}" >/dev/null || apt-get install -y -qq --no-install-recommends "${pair#*:}"
done
