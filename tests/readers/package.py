"""Prints what pandas, Polars and DuckDB make of `gpu_prof.load(TRACE)`, and its findings, as JSON."""

import dataclasses
import json
import sys

import duckdb
import gpu_prof
import pandas
import polars

run = gpu_prof.load(sys.argv[1])
kernels = run.kernels
by_pandas = pandas.DataFrame.from_arrow(kernels).groupby("name")["duration_ns"].sum().to_dict()
by_polars = dict(polars.DataFrame(kernels).group_by("name").agg(polars.col("duration_ns").sum()).rows())
by_duckdb = dict(duckdb.sql("SELECT name, sum(duration_ns) FROM kernels GROUP BY name").fetchall())
findings = [dataclasses.asdict(own) for own in run.findings]
steps = sorted(set(gpu_prof.load(sys.argv[1], steps="5-6").kernels["step"].to_pylist()))
tables = sorted(name for name in vars(gpu_prof.Run) if type(vars(gpu_prof.Run)[name]).__name__ == "_Table")
print(json.dumps({"totals": [by_pandas, by_polars, by_duckdb], "findings": findings, "steps": steps, "tables": tables}))
