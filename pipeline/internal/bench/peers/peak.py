#!/usr/bin/env python3
"""The machine's float64 matrix-product rate on all cores, as one JSON line."""

import json
import time

import numpy as np

SIDE = 2000


def main() -> None:
    matrix, best = np.random.default_rng(0).random((SIDE, SIDE)), 0.0
    for _ in range(5):
        start = time.perf_counter()
        matrix @ matrix
        best = max(best, 2 * SIDE**3 / (time.perf_counter() - start))
    print(json.dumps({"rate": best}))


if __name__ == "__main__":
    main()
