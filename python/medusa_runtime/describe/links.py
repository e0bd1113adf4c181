"""A task's extra links."""

from __future__ import annotations

import inspect
import logging
from typing import Any

from medusa_runtime.describe import classes
from medusa_runtime.interface import Context, Task, runtime
from medusa_runtime.link import host

log = logging.getLogger("medusa")


def has_own(task: Task, known: type) -> bool:
    """Say whether a task has links beyond those of its standard operator, which Go works out."""
    standard = getattr(known, "operator_extra_links", ())
    names = {link.name for link in standard} if isinstance(standard, (list, tuple)) else set()
    return any(link.name not in names for link in runtime().extra_links(task))


def urls(task: Task, context: Context) -> dict[str, str]:
    """Give each link's address by its name. As in Airflow, a link that fails does not fail its task."""
    found = {}
    for link in [] if classes.is_mapped(task) else runtime().extra_links(task):
        try:
            url = _address(link, task, context["ti"])
        except (Exception, host.TaskAPIError) as error:
            log.warning("The link %s has no address: %r", link.name, error)
            continue
        if url:
            found[str(link.name)] = str(url)
    return found


def _address(link: Any, task: Task, instance: Any) -> Any:
    if "ti_key" in inspect.signature(link.get_link).parameters:
        return link.get_link(task, ti_key=getattr(instance, "key", instance))
    return link.get_link(task, instance.execution_date)  # Links from before Airflow 2.3 take the date.
