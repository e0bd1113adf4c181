"""Airflow's settings, which here come from AIRFLOW__SECTION__KEY variables alone."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Callable
from typing import Any

from airflow.basics.enums import NOTSET
from airflow.basics.exceptions import AirflowConfigException
from airflow.basics.helpers import import_string

__all__ = ["AIRFLOW_HOME", "AirflowConfigException", "conf", "get", "getboolean", "getfloat", "getint"]

AIRFLOW_HOME = os.path.expanduser(os.environ.get("AIRFLOW_HOME", "~/airflow"))

defaults = {
    ("api", "base_url"): "http://localhost:8080",
    ("core", "executor"): "KubernetesExecutor",
    ("core", "unit_test_mode"): "False",
    ("core", "security"): "",
    ("core", "default_task_retries"): "0",
    ("core", "default_task_retry_delay"): "300",
    ("core", "default_task_weight_rule"): "downstream",
    ("core", "default_timezone"): "utc",
    ("core", "dag_run_conf_overrides_params"): "True",
    ("core", "max_active_runs_per_dag"): "16",
    ("core", "max_active_tasks_per_dag"): "16",
    ("kubernetes", "namespace"): "default",
    ("kubernetes_executor", "namespace"): "default",
    ("logging", "base_log_folder"): os.path.join(AIRFLOW_HOME, "logs"),
    ("logging", "logging_level"): "INFO",
    ("operators", "default_deferrable"): "False",
    ("operators", "default_owner"): "airflow",
    ("operators", "default_queue"): "default",
    ("sensors", "default_timeout"): "604800",
    ("webserver", "base_url"): "http://localhost:8080",
}
# Files read these too. They change nothing here.
for _section, _settings in {
    "celery": "worker_concurrency=16",
    "core": "dag_concurrency=16 dagbag_import_timeout=30 load_examples=False max_map_length=1024 parallelism=32",
    "email": "default_email_on_failure=True default_email_on_retry=True",
    "kubernetes": "in_cluster=True worker_container_repository= worker_container_tag=",
    "kubernetes_executor": "in_cluster=True pod_template_file= worker_container_repository= worker_container_tag=",
    "logging": "remote_base_log_folder= remote_log_conn_id= remote_logging=False",
    "scheduler": "min_file_process_interval=30",
    "secrets": "backend= backend_kwargs=",
    "webserver": "default_ui_timezone=UTC web_server_host=0.0.0.0 web_server_port=8080",
}.items():
    for _setting in _settings.split():
        defaults[_section, _setting.partition("=")[0]] = _setting.partition("=")[2]
defaults["core", "base_log_folder"] = defaults["logging", "base_log_folder"]
defaults["scheduler", "child_process_log_directory"] = os.path.join(AIRFLOW_HOME, "logs", "scheduler")


def _boolean(text: str) -> bool:
    word = text.strip().lower()
    if word not in ("t", "true", "1", "f", "false", "0"):
        raise ValueError("it is neither True nor False")
    return word in ("t", "true", "1")


@functools.cache
def _names(section: str, key: str) -> tuple[str, tuple[str, str]]:
    return f"AIRFLOW__{section.replace('.', '_')}__{key}".upper(), (section.lower(), key.lower())


class AirflowConfigParser:
    def _read(self, section: str, key: str, fallback: Any, convert: Callable[[str], Any]) -> Any:
        variable, name = _names(section, key)
        text = os.getenv(variable, defaults.get(name))
        if text is None:
            if fallback is not NOTSET:
                return fallback
            text = self._missing(section, key, variable)
        try:
            return convert(text)
        except ValueError as error:
            raise AirflowConfigException(f"{variable} is wrong: {error}") from None

    def _missing(self, section: str, key: str, variable: str) -> str:
        """Answer for a setting that has neither a value nor a fallback."""
        raise AirflowConfigException(f"the setting [{section}] {key} has no value; set {variable}")

    def get(self, section: str, key: str, fallback: Any = NOTSET, **_: Any) -> Any:
        return self._read(section, key, fallback, str)

    get_mandatory_value = get

    def getint(self, section: str, key: str, fallback: Any = NOTSET, **_: Any) -> Any:
        return self._read(section, key, fallback, int)

    def getfloat(self, section: str, key: str, fallback: Any = NOTSET) -> Any:
        return self._read(section, key, fallback, float)

    def getboolean(self, section: str, key: str, fallback: Any = NOTSET, **_: Any) -> Any:
        return self._read(section, key, fallback, _boolean)

    def getjson(self, section: str, key: str, fallback: Any = None) -> Any:
        return self._read(section, key, fallback, json.loads)

    def getlist(self, section: str, key: str, delimiter: str = ",", fallback: Any = NOTSET) -> Any:
        return self._read(section, key, fallback, lambda text: [s.strip() for s in text.split(delimiter) if s.strip()])

    def getimport(self, section: str, key: str, fallback: Any = NOTSET) -> Any:
        path = self.get(section, key, fallback)
        return import_string(path) if path else None

    def has_option(self, section: str, option: str) -> bool:
        return self.get(section, option, fallback=None) is not None

    def getsection(self, section: str) -> dict[str, str] | None:
        prefix = f"AIRFLOW__{section.upper()}__"
        found = {key: text for (name, key), text in defaults.items() if name == section}
        found.update(
            (name[len(prefix) :].lower(), text) for name, text in os.environ.items() if name.startswith(prefix)
        )
        return found or None

    def has_section(self, section: str) -> bool:
        return self.getsection(section) is not None

    def __getitem__(self, section: str) -> dict[str, str]:
        if found := self.getsection(section):
            return found
        raise KeyError(section)


conf = AirflowConfigParser()
get = conf.get
getboolean = conf.getboolean
getfloat = conf.getfloat
getint = conf.getint
