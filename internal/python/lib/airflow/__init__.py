"""Medusa's own `airflow` package: the names that DAG files import, with no scheduler or database behind them.

The code is in `core` and `builtin`. Every path that Airflow documents is an alias; see `_paths`.
"""

from __future__ import annotations

import sys
from typing import Any

from airflow import _aliases
from airflow.core import edition

sys.meta_path.insert(0, _aliases.Finder())


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return edition.release()
    return _aliases.attribute(__name__, name)
