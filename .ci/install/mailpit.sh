#!/usr/bin/env bash
# The mail server against which the email format is tested.
set -euo pipefail
prefix=/opt/mailpit

[ -x $prefix/bin/mailpit ] || micromamba create -q -y -p $prefix -c conda-forge mailpit=1.30.1
ln -sf $prefix/bin/mailpit /usr/local/bin/
