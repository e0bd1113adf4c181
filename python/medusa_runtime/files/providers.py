"""Where the providers of Airflow are installed, and from which packages."""

from __future__ import annotations

import os
import sys

from medusa_runtime.files import source

PREFIX = "airflow.providers."
# These hold several providers, each with a package of its own.
_FAMILIES = ("apache", "atlassian", "cncf", "common", "dbt", "microsoft")


def package_of(module: str) -> str:
    """Give the package that a module of a provider is installed from."""
    parts = module.removeprefix(PREFIX).split(".")
    return "-".join(["apache-airflow-providers", *parts[: 2 if parts[0] in _FAMILIES else 1]]).replace("_", "-")


def folders(package: str) -> list[str]:
    """Give the folders of a module path, such as airflow.providers.ssh, without importing any of it."""
    places = (os.path.join(entry, *package.split(".")) for entry in sys.path if not source.in_repository(entry))
    return [place for place in places if os.path.isdir(place)]
