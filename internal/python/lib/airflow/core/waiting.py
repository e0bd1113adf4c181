"""Tasks whose wait the scheduler can watch, with no process and no slot."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

# A flow.Condition.
Condition = dict[str, Any]


class Waiting:
    """A mixin. Its operators also work in Python, for subclasses that change them."""

    def wait_condition(self, context: Mapping[str, Any]) -> Condition:
        raise NotImplementedError

    def needs_context(self) -> bool:
        """Say whether the condition depends on the run or the clock, even with no template."""
        return False


def is_watchable(operator: type) -> bool:
    """Say whether a class is one of ours, or differs from one by no more than its arguments."""
    if not issubclass(operator, Waiting):
        return False
    ours = [base for base in operator.__mro__ if base.__module__.startswith(("airflow.core.", "airflow.builtin."))]
    methods = {name for base in ours for name, value in vars(base).items() if callable(value) and name[:2] != "__"}
    return not any(methods.intersection(vars(base)) for base in operator.__mro__ if base not in ours)


def is_fixed_span(delta: Any) -> bool:
    """A relativedelta, or a pendulum Duration with months, has a length only from a given date."""
    return isinstance(delta, timedelta) and not (getattr(delta, "months", 0) or getattr(delta, "years", 0))
