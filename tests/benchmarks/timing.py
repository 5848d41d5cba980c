"""What every benchmark shares: interleaved timing and a Markdown table."""

import time


def best_seconds(*contenders, repeats=7):
    """Each contender's best time. They take turns, so that a busy moment falls on all of them alike."""
    best = [float("inf")] * len(contenders)
    for _ in range(repeats):
        for position, contender in enumerate(contenders):
            started = time.perf_counter()
            contender()
            best[position] = min(best[position], time.perf_counter() - started)
    return best


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
