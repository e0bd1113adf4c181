"""Medusa's own `airflow` package: the names that DAG files import, with no scheduler or database behind them.

The code is in `core`, `builtin` and `containers`. Every path that Airflow documents is an alias; see `_paths`.
What is not here has a placeholder; see `absent`.
"""

from __future__ import annotations

import sys
from typing import Any

from airflow import _aliases

sys.meta_path.insert(0, _aliases.Finder())


def __getattr__(name: str) -> Any:
    return _aliases.attribute(__name__, name)
