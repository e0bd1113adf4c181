"""Airflow's settings. They come from AIRFLOW__SECTION__KEY variables, then from airflow.cfg, then from the defaults."""

from __future__ import annotations

import functools
import json
import os
import shlex
import subprocess
from collections.abc import Callable, Iterator
from typing import Any

from airflow.basics import unsupported
from airflow.basics.enums import NOTSET
from airflow.basics.exceptions import AirflowConfigException
from airflow.basics.helpers import import_string
from airflow.services.setting_defaults import AIRFLOW_HOME, BY_VERSION, defaults

from medusa_runtime.files import edition

__all__ = """AIRFLOW_CONFIG AIRFLOW_HOME AirflowConfigException AirflowConfigParser conf get getboolean getfloat getint
    getsection has_option""".split()

AIRFLOW_CONFIG = os.path.expanduser(os.environ.get("AIRFLOW_CONFIG", os.path.join(AIRFLOW_HOME, "airflow.cfg")))

Name = tuple[str, str]

# Airflow 2 still reads these settings under their former names.
_FORMER_NAMES = {
    ("core", "max_active_tasks_per_dag"): ("core", "dag_concurrency"),
    ("operators", "default_queue"): ("celery", "default_queue"),
}
# Airflow lets a command give these secrets, and no other setting.
_FROM_COMMANDS = frozenset(
    """api.secret_key api_auth.jwt_secret celery.broker_url celery.flower_basic_auth celery.result_backend
    core.asset_manager_kwargs core.dataset_manager_kwargs core.fernet_key core.internal_api_secret_key
    core.sql_alchemy_conn database.sql_alchemy_conn database.sql_alchemy_conn_async database.sql_alchemy_engine_args
    logging.remote_task_handler_kwargs secrets.backend_kwargs sentry.sentry_dsn smtp.smtp_password
    webserver.secret_key workers.secrets_backend_kwargs""".split()
)
# The airflow.cfg that Airflow writes for itself has every setting, and so a section that only its version has.
_WRITTEN_BY = {"cli": 2, "api_auth": 3}


def read_file(path: str) -> dict[Name, str]:
    """Give the settings of an airflow.cfg, which need not exist."""
    if not os.path.isfile(path):
        return {}
    import configparser

    parser = configparser.RawConfigParser()
    try:
        parser.read(path, encoding="utf-8")
    except (configparser.Error, UnicodeError) as error:
        # The parser's own message quotes the line, which may hold a password.
        raise AirflowConfigException(f"{path} is not a valid file of settings ({type(error).__name__})") from None
    return {
        (section.lower(), key): os.path.expanduser(os.path.expandvars(value.replace("%%", "%")))
        for section in parser.sections()
        for key, value in parser.items(section)
    }


_in_file = read_file(AIRFLOW_CONFIG)
_file_versions = {_WRITTEN_BY[section] for section, _ in _in_file if section in _WRITTEN_BY}


@functools.cache
def _variable(name: Name) -> str:
    return f"AIRFLOW__{name[0].replace('.', '_')}__{name[1]}".upper()


def _from_file(name: Name) -> str | None:
    """The defaults of one version must not move the dates of a file that is for the other."""
    is_for_other_version = name in BY_VERSION and _file_versions and edition.major() not in _file_versions
    return None if is_for_other_version else _in_file.get(name)


def _from_environment(name: Name) -> str | None:
    return os.getenv(_variable(name))


def _from(place: Callable[[Name], str | None], name: Name) -> str | None:
    """Give the value that a place holds, or else the output of the command that it names for the setting."""
    text = place(name)
    if text is not None or ".".join(name) not in _FROM_COMMANDS:
        return text
    command = place((name[0], f"{name[1]}_cmd"))
    if not command:
        return None
    ended = subprocess.run(shlex.split(command), capture_output=True, check=False)
    if ended.returncode:
        # What the command has printed may be the secret.
        raise AirflowConfigException(f"the command in [{name[0]}] {name[1]}_cmd ended with status {ended.returncode}")
    return ended.stdout.decode(errors="ignore")


def chosen(name: Name) -> str | None:
    """Give the value that the site has set, if any."""
    text = _from(_from_environment, name)
    if text is None:
        text = _from(_from_file, name)
    if text is None and name in _FORMER_NAMES:
        return chosen(_FORMER_NAMES[name])
    return text


def _default(name: Name) -> str | None:
    return BY_VERSION[name][edition.major()] if name in BY_VERSION else defaults.get(name)


def is_changed(name: Name, text: str) -> bool:
    """Say whether a value is not the default of any version."""
    usual = BY_VERSION[name].values() if name in BY_VERSION else [defaults.get(name, "")]
    return bool(text) and text not in usual


def site_settings() -> Iterator[tuple[Name, str]]:
    """Give the settings that the environment or airflow.cfg holds."""
    in_environment = {}
    for variable, text in os.environ.items():
        parts = variable.lower().split("__", 2)
        if len(parts) == 3 and parts[0] == "airflow":
            in_environment[parts[1], parts[2]] = text
    yield from sorted({**_in_file, **in_environment}.items())


def _boolean(text: str) -> bool:
    word = text.strip().lower()
    if word not in ("t", "true", "1", "f", "false", "0"):
        raise ValueError("it is neither True nor False")
    return word in ("t", "true", "1")


class AirflowConfigParser:
    def _read(self, section: str, key: str, fallback: Any, convert: Callable[[str], Any]) -> Any:
        name = section.lower(), key.lower()
        variable = _variable(name)
        text = chosen(name)
        if text is None:
            text = _default(name)
        if text is None:
            if fallback is not NOTSET:
                return fallback
            text = self._missing(section, key, variable)
        try:
            return convert(text)
        except ValueError as error:
            raise AirflowConfigException(f"the setting [{section}] {key} ({variable}) is wrong: {error}") from None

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
        known = [*defaults, *BY_VERSION, *dict(site_settings())]
        found = {key: self.get(section, key, "") for name, key in known if name == section.lower()}
        return found or None

    def has_section(self, section: str) -> bool:
        return self.getsection(section) is not None

    def __getitem__(self, section: str) -> dict[str, str]:
        if found := self.getsection(section):
            return found
        raise KeyError(section)

    __getattr__ = unsupported.refusing("conf")


conf = AirflowConfigParser()
get = conf.get
getboolean = conf.getboolean
getfloat = conf.getfloat
getint = conf.getint
getsection = conf.getsection
has_option = conf.has_option
