#!/usr/bin/env bash
# The connection pooler that postgres_storage is tested behind. Debian keeps it off a user's PATH.
set -euo pipefail

apt-get install -y -qq --no-install-recommends pgbouncer
ln -sf /usr/sbin/pgbouncer /usr/local/bin/
