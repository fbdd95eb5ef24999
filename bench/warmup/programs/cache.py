"""Renders pages through a cache of the given number of keys, which starts empty."""

import functools
import hashlib
import random
import sys
import time


@functools.cache
def fetch(key: int) -> bytes:
    return hashlib.pbkdf2_hmac("sha256", b"%d" % key, b"salt", 400) * 8


def render(key: int) -> str:
    return ",".join(f"{byte:03}" for byte in fetch(key)[:64])


keys, done, due = int(sys.argv[1]), 0, 0.0
while True:
    render(random.randrange(keys))
    done += 1
    if time.monotonic() > due:
        due = time.monotonic() + 0.2
        print(done, flush=True)
