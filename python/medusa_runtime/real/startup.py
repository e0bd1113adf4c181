"""Imports real Airflow so that it reaches no database, and runs none of the site's code yet.

The site's code, such as a secrets backend or a policy, may be part of the repository. A warm interpreter serves many
commits, so each of its children imports that code for itself; see site.py.
"""

from __future__ import annotations

import contextlib
import importlib
import logging
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping

from medusa_runtime.link import environ, output

LOCAL_SETTINGS = "airflow_local_settings"
# Airflow insists on a database with an absolute path. Every query of this one fails.
NO_DATABASE_URL = "sqlite:////dev/null"

# These hold for the life of the process, whatever the site says.
_ALWAYS = {
    "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
    "AIRFLOW__CORE__LAZY_LOAD_PLUGINS": "True",
    "AIRFLOW__LOGGING__REMOTE_LOGGING": "False",
    "AIRFLOW__SENTRY__SENTRY_ON": "False",
}
# These hold while Airflow is imported. Afterwards files read the site's own values.
_WHILE_IMPORTING = {
    "AIRFLOW__SECRETS__BACKEND": "",
    "AIRFLOW__WORKERS__SECRETS_BACKEND": "",
    "AIRFLOW__LOGGING__LOGGING_CONFIG_CLASS": "",
    "AIRFLOW__LOGGING__COLORED_CONSOLE_LOG": "False",
}
_LOG_FOLDERS = ("AIRFLOW__LOGGING__BASE_LOG_FOLDER", "AIRFLOW__SCHEDULER__CHILD_PROCESS_LOG_DIRECTORY")

# The environment as the site set it.
site_environment = dict(os.environ)


@contextlib.contextmanager
def importing(database_url: str, while_importing: Mapping[str, str]) -> Iterator[None]:
    """Import Airflow, and surround the import of whichever of its modules an adapter needs."""
    # A subprocess that imports Airflow inherits this too, so that no task reaches the team's own Airflow database.
    os.environ.update(_ALWAYS, AIRFLOW__DATABASE__SQL_ALCHEMY_CONN=database_url)
    sys.modules[LOCAL_SETTINGS] = None  # type: ignore[assignment]
    with tempfile.TemporaryDirectory(prefix="medusa-") as scratch:
        # Airflow makes its log folders at once, and its home may be read-only.
        folders = dict.fromkeys(_LOG_FOLDERS, scratch)
        folders["AIRFLOW__LOGGING__DAG_PROCESSOR_MANAGER_LOG_LOCATION"] = os.path.join(scratch, "manager.log")
        with environ.patched({**_WHILE_IMPORTING, **folders, **while_importing}):
            importlib.import_module("airflow")
            yield
    del sys.modules[LOCAL_SETTINGS]
    _drop_log_files()


def _drop_log_files() -> None:
    """Send all that Airflow logs to the attempt's own log."""
    root = logging.getLogger()
    logging.getLogger("airflow.stats").setLevel(logging.WARNING)  # It remarks on every fork.
    for name in ("airflow.task", "airflow.processor"):
        logger = logging.getLogger(name)
        logger.handlers.clear()
        logger.propagate = True
    # In Airflow 3 the root's handler is the bridge to structlog, which writes to the right stream already.
    if not any("structlog" in type(handler.formatter).__module__ for handler in root.handlers):
        root.handlers.clear()
        output.capture()
