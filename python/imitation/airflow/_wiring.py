"""Puts the package together. It gives the lower layers the two things that they need from higher ones."""

from __future__ import annotations

import sys

from airflow import _aliases
from airflow.absent import features
from airflow.basics import unsupported
from airflow.graph.mapped import OperatorPartial
from airflow.graph.operator import BaseOperator


def install() -> None:
    unsupported.find_placeholder = features.find_name
    BaseOperator._partial_class = OperatorPartial
    sys.meta_path.insert(0, _aliases.Finder())
