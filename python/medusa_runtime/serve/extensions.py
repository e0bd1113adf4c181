"""Refuses work that would pass over a backend, a policy or a listener of the site.

A file may be loaded by one runtime and run by another, so a definition records the extensions that its loading saw.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from medusa_runtime.files import edition
from medusa_runtime.files.folder import Folder
from medusa_runtime.interface import Facts, runtime
from medusa_runtime.link import host


class NeedsAirflow(RuntimeError):
    """The site has an extension that the built-in runtime cannot honour."""


def check_load(request: dict[str, Any], folder: Folder) -> None:
    """Refuse a file before the built-in runtime imports it. The migration report only lists the extensions."""
    found = [folder.shorten(name) for name in runtime().unhonoured_extensions(in_repository=True)]
    if not found:
        return
    advice = _advice(found, "the Python that loads DAG files, and use neither --runtime builtin nor --defer-imports")
    for name in found:
        host.transport.note("unhonoured", name)
    if not request.get("survey"):
        raise NeedsAirflow(advice)
    runtime().site.notices.append(f"no DAG will run here, because {advice}")


def check_builtin_task(facts: Facts) -> None:
    """Refuse to render or run a task on the built-in runtime. Its file's loading has looked at the repository."""
    edition.evidence.pinned = facts["airflow_version"]
    seen_by_loader = (facts.get("loading") or {}).get("extensions") or []
    found = seen_by_loader or runtime().unhonoured_extensions(in_repository=False)
    if found:
        raise NeedsAirflow(_advice(found, "this task's image, or in the worker's --python if tasks run as processes"))


def check_real_task(facts: Facts) -> None:
    """Refuse to run a task on real Airflow, if the built-in runtime has defined it without this site's say."""
    if not facts.get("loaded_on_builtin"):
        return
    site = runtime().site
    missed = [*site.defining_policies, *(site.secrets_backends if facts.get("load_variables") else ())]
    if missed:
        raise NeedsAirflow(
            f"this task's Airflow has {_listed(missed)}, but the built-in runtime loaded the DAG without that; "
            "install this Airflow, with its settings, in the Python that loads DAG files"
        )


def _listed(names: Sequence[str]) -> str:
    return " and ".join(dict.fromkeys(names))


def _advice(found: Sequence[str], where: str) -> str:
    version = edition.evidence.decide()
    return f"the built-in runtime cannot honour {_listed(found)}; install Airflow {version} in {where}"
