#!/usr/bin/env python3
"""A trajectory CSV turned into an Arrow file of transitions with the usual tools.

    ingest.py make LOG.csv [ROWS]      write a log: episode, step, 8 state columns, action, reward, done
    ingest.py polars|pyarrow LOG.csv OUT.arrow

Each engine parses the log, pairs every row with the next one of its episode and writes the result.
Neither validates nor hashes. Imports are not timed. Prints one JSON line.
"""

import json
import os
import sys
import time
from collections.abc import Callable

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv

STATE = [f"obs_{j}" for j in range(8)]


def make(path: str, rows: str = "2000000") -> None:
    rng, row = np.random.default_rng(0), np.arange(int(rows))
    columns = {"episode": row // 200, "step": row % 200, **{name: rng.normal(size=len(row)) for name in STATE}}
    columns |= {"action": rng.integers(4, size=len(row)), "reward": rng.random(len(row)), "done": (row % 200 == 199) * 1}
    pl.DataFrame(columns).write_csv(path, float_precision=6)


def with_polars(path: str, out: str) -> None:
    log = pl.read_csv(path).with_columns(pl.col(STATE).shift(-1).name.prefix("next_"))
    log.filter((pl.col("episode") == pl.col("episode").shift(-1)) | (pl.col("done") == 1)).write_ipc(out)


def with_pyarrow(path: str, out: str) -> None:
    log = pyarrow.csv.read_csv(path)
    for name in STATE:
        log = log.append_column("next_" + name, pa.array(np.roll(log[name].to_numpy(), -1)))
    episode = log["episode"].to_numpy()
    log = log.filter((episode == np.roll(episode, -1)) | (log["done"].to_numpy() == 1))
    with pa.ipc.new_file(out, log.schema) as writer:
        writer.write_table(log)


def main() -> None:
    verbs: dict[str, Callable[..., None]] = {"make": make, "polars": with_polars, "pyarrow": with_pyarrow}
    if len(sys.argv) < 3 or sys.argv[1] not in verbs:
        sys.exit(__doc__)
    verb, *paths = sys.argv[1:]
    start = time.perf_counter()
    verbs[verb](*paths)
    wall = time.perf_counter() - start
    print(json.dumps({"engine": verb, "wall": round(wall, 3), "mb_per_s": round(os.path.getsize(paths[0]) / 1e6 / wall, 1)}))


if __name__ == "__main__":
    main()
