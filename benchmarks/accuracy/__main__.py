"""python -m benchmarks.accuracy [--tables NAME …] [--parts NAME …] [--seed N]"""

import argparse
import sys
import time

from threadpoolctl import threadpool_limits

from benchmarks.accuracy.directed_tables import DIRECTED
from benchmarks.accuracy.generated_tables import GENERATED
from benchmarks.accuracy.other_tables import HELD_BACK, OTHERS, RARE, SOURCES
from benchmarks.accuracy.parts import PARTS
from benchmarks.tables import NAMES

GROUPS = {
    "mining": NAMES,
    "others": OTHERS,
    "rare": RARE,
    "held_back": HELD_BACK,
    "directed": DIRECTED,
    "generated": GENERATED,
}


def main():
    parser = argparse.ArgumentParser(description="Measure the learning pipeline against the peers.")
    parser.add_argument(
        "--tables",
        nargs="+",
        choices=[*NAMES, *SOURCES, *DIRECTED, *GENERATED, *GROUPS],
        default=["mining", "rare", "held_back"],
    )
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    names = [name for given in options.tables for name in GROUPS.get(given, [given])]
    failed = 0
    with threadpool_limits(1):
        for part in options.parts:
            print(f"\n== {part}")
            for claim, holds in PARTS[part](names, options.seed):
                print(f"  {'pass' if holds else 'FAIL'}  {claim}", flush=True)
                failed += not holds
    print(f"\n{failed} failed, in {time.process_time() / 60:.1f} minutes of CPU time.")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
