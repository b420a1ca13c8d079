"""Chronos-Bolt, untrained. It runs in an environment of its own, so it imports nothing of Seamwatch.

python chronos_run.py FOLDER: reads FOLDER/asked.npz, and writes FOLDER/answered.npz.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from chronos import BaseChronosPipeline

MODEL, CONTEXT, BATCH = "amazon/chronos-bolt-small", 512, 32
LEVELS = np.arange(1, 10) / 10


def main(folder):
    asked = np.load(folder / "asked.npz")
    series, rows, steps = (
        torch.tensor(asked["series"], dtype=torch.float32),
        asked["rows"],
        int(asked["steps"]),
    )
    torch.set_num_threads(1)
    pipeline = BaseChronosPipeline.from_pretrained(MODEL, device_map="cpu")
    contexts = [series[max(row + 1 - CONTEXT, 0) : row + 1] for row in rows]

    def quantiles(some):
        return pipeline.predict_quantiles(some, prediction_length=steps, quantile_levels=LEVELS.tolist())[
            0
        ].numpy()

    quantiles(contexts[:1])
    started = time.process_time()
    found = np.concatenate([quantiles(contexts[at : at + BATCH]) for at in range(0, len(rows), BATCH)])
    seconds = (time.process_time() - started) / len(rows)
    started = time.process_time()
    for context in contexts[:20]:
        quantiles([context])
    alone = (time.process_time() - started) / len(contexts[:20])
    np.savez(folder / "answered.npz", quantiles=found, levels=LEVELS, seconds=seconds, alone=alone)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
