"""Answers each number with a function that is newly compiled, so that code objects keep being freed."""

import sys

for count, line in enumerate(sys.stdin):
    source: str = f"def mix{count}(n): return sum(i if i % n else -i for i in range(100_000))"
    names: dict[str, object] = {}
    exec(source, names)
    print(eval(f"mix{count}({line})", names), flush=True)
