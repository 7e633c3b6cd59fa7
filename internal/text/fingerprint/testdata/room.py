import sys

def seat(n): raise ValueError(f"no seat {n}")
def join(n): seat(n)
def swap(n): seat(n)

def tick(action, n):
    try:
        globals()[action](n)
    except ValueError as cause:
        raise RuntimeError("tick failed") from cause

tick(sys.argv[1], sys.argv[2])
