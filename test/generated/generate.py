#!/usr/bin/env python3
"""Writes random DAG files, on which the built-in runtime and real Airflow must agree. See README.md."""

from __future__ import annotations

import argparse
import random
import shutil
from pathlib import Path

import runs
import shapes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the DAG folder to fill")
    parser.add_argument("--airflow", type=int, choices=(2, 3), required=True)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--shapes", type=int, default=0, metavar="N", help="how many files to write for loading")
    parser.add_argument("--runs", type=int, default=0, metavar="N", help="how many files to write for running")
    options = parser.parse_args()

    shutil.copytree(Path(__file__).parent / "testdata", options.folder, dirs_exist_ok=True)
    kinds = {"shape": (shapes.ShapeFile, options.shapes), "run": (runs.RunFile, options.runs)}
    for kind, (writer, count) in kinds.items():
        for number in range(count):
            name = f"{kind}_{options.seed}_{number}"
            text = writer(name, options.airflow, random.Random(name)).text()
            (options.folder / f"{name}.py").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
