"""Runs SQL on a Parquet export, and prints each query's rows as one line of JSON.

usage: summarise.py duckdb|spark FOLDER FILE.sql...
"""

import json
import pathlib
import sys
from collections.abc import Callable, Sequence
from typing import Any

Engine = Callable[[str], Sequence[Sequence[Any]]]


def on_duckdb(tables: list[pathlib.Path]) -> Engine:
    import duckdb

    database = duckdb.connect()
    for table in tables:
        database.read_parquet(f"{table}/**/*.parquet", hive_partitioning=True).create_view(table.name)
    return lambda sql: database.execute(sql).fetchall()


def on_spark(tables: list[pathlib.Path]) -> Engine:
    from pyspark.sql import SparkSession

    spark = SparkSession.builder.config("spark.ui.enabled", "false").getOrCreate()
    for table in tables:
        spark.read.parquet(str(table)).createOrReplaceTempView(table.name)
    return lambda sql: spark.sql(sql).collect()


if len(sys.argv) < 4 or sys.argv[1] not in ("duckdb", "spark"):
    sys.exit(__doc__)
folders = [path for path in pathlib.Path(sys.argv[2]).iterdir() if path.is_dir() and not path.name.startswith(".")]
ask = {"duckdb": on_duckdb, "spark": on_spark}[sys.argv[1]](folders)
for file in sys.argv[3:]:
    print(json.dumps([list(row) for row in ask(pathlib.Path(file).read_text())]))
