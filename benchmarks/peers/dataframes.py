"""Nine statistics for each operator of a profile CSV: dataframes.py pandas|polars FILE

Prints the milliseconds that it took without the import, and the statistics.
"""

import importlib
import json
import sys
import time
from typing import Any

NAME = "Event Identifier"


def with_pandas(pandas: Any, path: str) -> Any:
    rows = pandas.read_csv(path, usecols=["Message", "Time", NAME])
    times = rows[rows["Message"] == "NODE"].groupby(NAME)["Time"]
    table = times.agg(["count", "sum", "min", "max", "mean", "std", "median"])
    return table.assign(p90=times.quantile(0.9), p99=times.quantile(0.99)).itertuples()


def with_polars(polars: Any, path: str) -> Any:
    times = polars.col("Time")
    plain = {name: getattr(times, name)() for name in ("count", "sum", "min", "max", "mean", "std", "median")}
    groups = polars.scan_csv(path).filter(polars.col("Message") == "NODE").group_by(NAME)
    return groups.agg(**plain, p90=times.quantile(0.9), p99=times.quantile(0.99)).collect().iter_rows()


def main(name: str, path: str) -> None:
    library = importlib.import_module(name)
    start = time.perf_counter()
    rows = {"pandas": with_pandas, "polars": with_polars}[name](library, path)
    ms = (time.perf_counter() - start) * 1e3
    print(json.dumps({"ms": ms, "ops": {row[0].split(":")[0]: row[1:] for row in rows}}))


if __name__ == "__main__":
    main(*sys.argv[1:3])
