"""Reports the fault that its argument names through Sentry's SDK for Python, to SENTRY_DSN."""
import logging
import sys

import sentry_sdk

sentry_sdk.init(release="2026.10.18-4", environment="production", server_name="node-7", shutdown_timeout=60)
sentry_sdk.set_user({"id": "kqzv-player", "username": "Zaphod77", "email": "kqzv@example.invalid", "ip_address": "203.0.113.9"})
sentry_sdk.add_breadcrumb(message="kqzv-breadcrumb")


def settle(match, local="kqzv-local"):
    raise RuntimeError(f"match {match} of Zaphod77 was not settled") from OSError("ledger is locked")


def refund(match):
    raise RuntimeError(f"match {match} of Zaphod77 was not settled") from OSError("ledger is locked")


def capture(work, match):
    try:
        work(match)
    except RuntimeError:
        sentry_sdk.capture_exception()


if sys.argv[1] == "error":
    sentry_sdk.set_tag("game", "arena-us")
    sentry_sdk.set_tag("job", "settlement")
    capture(settle, 17)
elif sys.argv[1] == "twice":
    capture(settle, 17)
    capture(settle, 9001)
    capture(refund, 17)
elif sys.argv[1] == "crash":
    print({}["score"])
elif sys.argv[1] == "log":
    logging.info("match started")
    logging.error("shop %d is closed to %s", 4, "Zaphod77")
