"""JSON and YAML as airflow.utils offers them."""

from __future__ import annotations

import importlib
import json
from datetime import date
from decimal import Decimal
from typing import Any

__all__ = ["AirflowJsonEncoder", "WebEncoder", "dump", "safe_load"]


class WebEncoder(json.JSONEncoder):
    def default(self, o: Any) -> Any:
        if isinstance(o, date):
            return o.isoformat()
        if isinstance(o, Decimal):
            return int(o) if o == o.to_integral_value() else float(o)
        return o.tolist() if hasattr(o, "tolist") else super().default(o)


AirflowJsonEncoder = WebEncoder


def safe_load(stream: Any) -> Any:
    return importlib.import_module("yaml").safe_load(stream)


def dump(data: Any, **options: Any) -> Any:
    return importlib.import_module("yaml").safe_dump(data, **options)
