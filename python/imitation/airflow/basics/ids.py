"""What the id of a DAG, a group or a task may be."""

from __future__ import annotations

import re

from airflow.basics.exceptions import AirflowException

LONGEST_ID = 250
_ID = re.compile(r"[\w.-]+")


def check_id(value: object, name: str) -> None:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {value!r}")
    if len(value) > LONGEST_ID:
        raise AirflowException(f"the {name} {value[:40]!r}... has {len(value)} characters; the limit is {LONGEST_ID}")
    if not _ID.fullmatch(value):
        raise AirflowException(
            f"the {name} {value!r} may hold only alphanumeric characters, dashes, dots and underscores"
        )
