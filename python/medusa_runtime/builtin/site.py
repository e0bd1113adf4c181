"""Finds the site's extensions that only real Airflow can honour. It reads the site's code, and runs none of it."""

from __future__ import annotations

import ast
import contextlib
import functools
import glob
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence

from airflow.services import configuration, plugins
from airflow.services.setting_defaults import AIRFLOW_HOME, BY_VERSION, defaults

from medusa_runtime.builtin import effects
from medusa_runtime.describe import notices
from medusa_runtime.files import problems, providers, source
from medusa_runtime.link import host

_BACKENDS = {
    ("secrets", "backend"): "secrets backend",
    ("workers", "secrets_backend"): "secrets backend",
    ("core", "xcom_backend"): "XCom backend",
    ("email", "email_backend"): "mail backend",
    ("lineage", "backend"): "lineage backend",
}
# These names stand for the backends that Medusa takes the place of.
_PLAIN_BACKENDS = """airflow.models.xcom.BaseXCom airflow.sdk.bases.xcom.BaseXCom airflow.sdk.execution_time.xcom.BaseXCom
    airflow.secrets.environment_variables.EnvironmentVariablesBackend airflow.secrets.metastore.MetastoreBackend""".split()
_POLICIES = frozenset(
    "dag_policy get_airflow_context_vars pod_mutation_hook policy task_instance_mutation_hook task_policy".split()
)
_LOCAL_SETTINGS = ("airflow_local_settings.py", "airflow_local_settings/__init__.py")
_OPENLINEAGE_VARIABLES = ("OPENLINEAGE_URL", "OPENLINEAGE_CONFIG", "OPENLINEAGE__TRANSPORT")
_OF_SMTP = "[smtp] has no effect on the built-in runtime; Medusa sends mail through the Connection smtp_default"
_MAIL_KEYS = ("email_conn_id", "from_email", "html_content_template", "subject_template")


def of_settings(settings: Mapping[configuration.Name, str]) -> Iterator[str]:
    for name, kind in _BACKENDS.items():
        value = settings.get(name, "").strip()
        if configuration.is_changed(name, value) and value not in _PLAIN_BACKENDS:
            yield f"the {kind} {value.rpartition('.')[2]} ([{name[0]}] {name[1]})"
    if _sends_lineage(settings):
        yield "OpenLineage's listener"


def _sends_lineage(settings: Mapping[configuration.Name, str]) -> bool:
    switches = (settings.get(("openlineage", "disabled"), ""), os.environ.get("OPENLINEAGE_DISABLED", ""))
    if any(switch.strip().lower() in ("true", "t", "1") for switch in switches):
        return False
    if any(settings.get(("openlineage", key)) for key in ("transport", "config_path")):
        return True
    # Other programs read these variables too, so they count only beside the provider.
    is_set = any(name.startswith(_OPENLINEAGE_VARIABLES) for name in os.environ)
    return is_set and bool(providers.folders("airflow.providers.openlineage"))


def without_effect(settings: Mapping[configuration.Name, str]) -> list[str]:
    """Name the settings that real Airflow would not honour under Medusa either."""
    known = {*defaults, *BY_VERSION}
    chosen = [name for name, value in settings.items() if name in known and configuration.is_changed(name, value)]
    has_mail_server = ("smtp", "smtp_host") in chosen
    found = notices.of_settings(chosen) + [_OF_SMTP] * has_mail_server
    for key in _MAIL_KEYS:
        if configuration.is_changed(("email", key), settings.get(("email", key), "")):
            found.append(f"[email] {key} has no effect on the built-in runtime; Medusa writes and sends mail itself")
    return found


@functools.cache
def of_libraries() -> list[str]:
    """Give the policies and listeners that installed packages register."""
    found = []
    for library in filter(os.path.isabs, sys.path):
        for group, target in [] if source.in_repository(library) else _entry_points(library):
            stem = os.path.join(library, *target.split("."))
            if group == "airflow.policy":
                found.append(f"the policies of {target}")
            elif group == "airflow.plugins" and not target.startswith("airflow.providers.openlineage"):
                if any(map(_has_listeners, (f"{stem}.py", f"{stem}/__init__.py"))):
                    found.append(f"the listeners of the plug-in {target}")
    return found


def _entry_points(library: str) -> Iterator[tuple[str, str]]:
    """Give each group and module. importlib.metadata would take longer to import than a task takes to run."""
    for path in sorted(glob.glob(os.path.join(glob.escape(library), "*-info", "entry_points.txt"))):
        text = _read(path).decode(errors="replace")
        for group, entries in re.findall(r"^\[(airflow\.\w+)\]\s*$([^\[]*)", text, re.MULTILINE):
            yield from ((group, module) for module in re.findall(r"=\s*([\w.]+)", entries))


def of_repository(plugin_folders: Iterable[str]) -> list[str]:
    return list(_of_code(filter(source.in_repository, sys.path), plugin_folders))


def home_plugins_folder() -> str:
    chosen = configuration.chosen(("core", "plugins_folder"))
    return os.path.abspath(chosen or os.path.join(AIRFLOW_HOME, "plugins"))


def of_home() -> list[str]:
    """Look where Airflow does outside the repository, for its local settings and for plug-ins."""
    plugins_folder = home_plugins_folder()
    libraries = [entry for entry in sys.path if os.path.isabs(entry) and not source.in_repository(entry)]
    return list(_of_code([*libraries, os.path.join(AIRFLOW_HOME, "config"), plugins_folder], [plugins_folder]))


def _of_code(import_folders: Iterable[str], plugin_folders: Iterable[str]) -> Iterator[str]:
    import_folders = list(import_folders)
    searched = [*import_folders, *filter(os.path.isabs, sys.path)]
    for folder in import_folders:
        for path in (os.path.join(folder, name) for name in _LOCAL_SETTINGS):
            yield from (f"{what} in {path}" for what in _of_local_settings(path, searched))
    for folder in plugin_folders:
        for parent, paths in plugins.walk(folder):
            _note("folder", parent)
            _note("site file", os.path.join(parent, plugins.IGNORE_FILE))
            for path in paths:
                yield from _of_plugin(path)


def _note(kind: str, path: str) -> None:
    """Have the file loaded again when the path changes. That alone gives its DAGs no new version."""
    if source.in_repository(path):
        host.transport.note(kind, os.path.relpath(path, defaults["core", "dags_folder"]))


def _read(path: str) -> bytes:
    _note("site file", path)
    with contextlib.suppress(OSError):
        return source.read(path)
    return b""


def _parse(path: str) -> ast.Module | None:
    with contextlib.suppress(SyntaxError, ValueError):
        return ast.parse(_read(path))
    return None


def _of_local_settings(path: str, import_folders: Sequence[str]) -> list[str]:
    tree = _parse(path)
    policies = sorted(_POLICIES.intersection(effects.names_bound(tree))) if tree else []
    if policies:
        return [f"the policy {name}" for name in policies]
    own_folders = [folder for folder in import_folders if not _is_installed(folder)]
    return ["the code"] if _may_have_effect(path, own_folders, set()) else []


def _is_installed(folder: str) -> bool:
    is_standard = folder.startswith(os.path.dirname(os.__file__))
    return is_standard or "-packages" in folder or os.path.join(folder, "").startswith(problems.LIBRARY)


def _may_have_effect(path: str, import_folders: Sequence[str], seen: set[str]) -> bool:
    """Look at a module, and at those of the site's own that it imports."""
    if path in seen:
        return False
    seen.add(path)
    tree = _parse(path)
    if tree is None or effects.may_have_effect(tree):
        return True
    stems = [os.path.join(folder, *name.split(".")) for name in effects.imports(tree) for folder in import_folders]
    files = (stem + ending for stem in stems for ending in (".py", "/__init__.py"))
    return any(_may_have_effect(file, import_folders, seen) for file in files)


def _of_plugin(path: str) -> Iterator[str]:
    """Airflow imports every file of the plug-ins' folder into each of its processes."""
    if _has_listeners(path):
        yield f"the listeners of the plug-in {path}"
    tree = _parse(path) if re.search(b"environ|putenv|dotenv", _read(path)) else None
    if tree and effects.changes_environment(tree):
        yield f"the environment variables that the plug-in {path} sets"


def _has_listeners(path: str) -> bool:
    # Airflow passes over a plug-in that does not load.
    tree = (
        _parse(path)
        if re.search(b"(?s)get_listener_manager|listeners.*Plugin|Plugin.*listeners", _read(path))
        else None
    )
    return tree is not None and effects.adds_listeners(tree)
