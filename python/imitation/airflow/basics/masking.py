"""What Airflow offers for hiding secrets."""

from __future__ import annotations

from typing import Any

from airflow.basics.exceptions import UnsupportedFeature
from airflow.basics.unsupported import NEEDS_AIRFLOW

from medusa_runtime.link import masking
from medusa_runtime.link.masking import mask_secret, should_hide_value_for_key

__all__ = ["mask_secret", "redact", "should_hide_value_for_key"]


def redact(value: Any, name: str | None = None, max_depth: int | None = None, replacement: str = "***") -> Any:
    if replacement != "***":
        raise UnsupportedFeature("a replacement for redact", NEEDS_AIRFLOW)
    return masking.redact(value, name, max_depth)
