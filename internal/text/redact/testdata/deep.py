"""Fails far down two chains of calls, each too long for an alert."""


def down(depth, then):
    return up(depth - 1, then) if depth else then()


def up(depth, then):
    return down(depth, then)


def read():
    raise OSError("ledger is corrupt")


def settle():
    try:
        down(200, read)
    except OSError as error:
        down(200, lambda: fail(error))


def fail(error):
    raise RuntimeError("payout failed") from error


settle()
