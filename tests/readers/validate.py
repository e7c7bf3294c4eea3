"""Checks JSON files against the published schemas, and prints one line for each file that breaks its schema.

usage: validate.py SCHEMAS FILE...   A file named `explain.3.json` is checked against `SCHEMAS/explain.json`.
"""

import functools
import json
import pathlib
import sys

from jsonschema import Draft202012Validator, exceptions


@functools.cache
def validator(name: str) -> Draft202012Validator:
    schema = json.loads(pathlib.Path(sys.argv[1], f"{name}.json").read_text())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


for path in map(pathlib.Path, sys.argv[2:]):
    errors = validator(path.name.split(".")[0]).iter_errors(json.loads(path.read_text()))
    if error := exceptions.best_match(errors):
        print(f"{path.name}: {error.json_path}: {error.message[:300]}")
