#!/usr/bin/env python3
"""Loads other people's DAG repositories, unprivileged and with no network, and counts the files that load."""

from __future__ import annotations

import argparse
import collections
import csv
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SANDBOX = "unshare --net --pid --fork --kill-child setpriv --reuid 65534 --regid 65534 --clear-groups --no-new-privs"
DUPLICATE = "duplicate DAG id"
# The first pattern that matches an error names its cause.
CAUSES = {
    "a missing library or provider would decide a DAG": r"PlaceholderError|placeholder for|is not installed",
    "a file that the repository lacks": r"FileNotFoundError|NotADirectoryError|PermissionError",
    "the network": r"ConnectionError|URLError|gaierror|Network is unreachable",
    "a DAG id that another file has": DUPLICATE,
    "not valid Python 3": r"SyntaxError|IndentationError|TabError",
    "a helper that cannot be imported": r"ModuleNotFoundError|ImportError",
    "a part of Airflow that Medusa lacks": r"UnsupportedFeature|Medusa's airflow",
    "another error": r"",
}


def check(options: argparse.Namespace, folder: Path, import_paths: list[Path]) -> list[dict[str, Any]]:
    """Give the report's files, without the helpers: those that load and define no DAG."""
    with tempfile.TemporaryDirectory() as home:
        os.chmod(home, 0o777)
        command = [*SANDBOX.split(), options.medusa, "dags", "check", "--dags-folder", str(folder), "-o", "json"]
        command += ["--python", options.python, "--defer-imports", "--assume-variables"]
        command += [f"--import-path={path}" for path in import_paths]
        environment = {"HOME": home, "PATH": "/usr/bin:/bin"}
        result = subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True, errors="replace")
    report = json.loads(result.stdout or json.dumps({"error": result.stderr}))
    if "error" in report:
        sys.exit(f"{folder}: {report['error']}")
    return [file | {"path": folder / file["filename"]} for file in report["files"] if file["dag_ids"] or file["error"]]


def survey(options: argparse.Namespace, row: dict[str, str]) -> list[dict[str, Any]]:
    top = options.checkouts.resolve() / row["repo"]
    folders = [top] if row["dags_folder"] == "." else sorted(top.glob(row["dags_folder"]))
    if not top.is_dir() or not folders:
        sys.exit(f"{top} is not a checkout with {row['dags_folder']}")
    # ../NAME means that the repository is itself a package.
    named = row["python_path"]
    import_paths = [] if named == "-" else [top.parent if named.startswith("../") else top / named]
    return [file for folder in folders if folder.is_dir() for file in check(options, folder, import_paths)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", type=Path, help="a table with the columns repo, dags_folder and python_path")
    parser.add_argument("checkouts", type=Path, help="the folder that holds each repository as OWNER/NAME")
    parser.add_argument("--medusa", default="bin/medusa", type=os.path.abspath)
    parser.add_argument("--python", required=True, type=shutil.which, help="the interpreter that loads the files")
    parser.add_argument("-k", default="", metavar="TEXT", help="only the repositories whose name holds this")
    parser.add_argument("-v", action="store_true", help="print each error")
    options = parser.parse_args()

    shares, shares_alone, shares_unaided, causes = [], [], [], collections.Counter[str]()
    with open(options.list, encoding="utf-8-sig", newline="") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if options.k in row["repo"]]
    for row in rows:
        files = survey(options, row)
        refused = [file for file in files if file["error"]]
        shares.append(1 - len(refused) / len(files) if files else 0)
        twins = [file for file in refused if file["error"].startswith(DUPLICATE)]
        shares_alone.append(shares[-1] + len(twins) / max(len(files), 1))
        aided = [file for file in files if not file["error"] and file["assumed_files"]]
        shares_unaided.append(shares[-1] - len(aided) / max(len(files), 1))
        counts = f"{len(files) - len(refused):4} of {len(files):4} ({row.get('dag_files', '?'):>3} listed)"
        print(f"{shares[-1]:6.1%} {counts}  {row['repo']}", flush=True)
        for file in refused:
            causes[next(cause for cause, pattern in CAUSES.items() if re.search(pattern, file["error"]))] += 1
            if options.v:
                print(f"\t{os.path.relpath(file['path'], options.checkouts)}\t{file['error']}")
    print(f"\n{sum(shares) / len(shares):.1%} of DAG files load, averaged over {len(shares)} repositories.")
    print(f"{sum(shares_unaided) / len(shares):.1%} do without an assumed file of settings.")
    print(f"{sum(shares_alone) / len(shares):.1%} do, counting those refused only for a DAG id that is taken. Refused:")
    for cause, count in causes.most_common():
        print(f"{count:6}  {cause}")


if __name__ == "__main__":
    main()
