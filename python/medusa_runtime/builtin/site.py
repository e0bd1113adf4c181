"""Finds the site's extensions that only real Airflow can honour. It reads the site's code, and runs none of it."""

from __future__ import annotations

import ast
import contextlib
import functools
import glob
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping

from airflow.services import configuration
from airflow.services.setting_defaults import AIRFLOW_HOME, BY_VERSION, defaults

from medusa_runtime.describe import notices
from medusa_runtime.files import providers, source
from medusa_runtime.link import host

_BACKENDS = {
    ("secrets", "backend"): "secrets backend",
    ("workers", "secrets_backend"): "secrets backend",
    ("core", "xcom_backend"): "XCom backend",
    ("email", "email_backend"): "mail backend",
    ("lineage", "backend"): "lineage backend",
}
# These names stand for the backends that Medusa takes the place of.
_PLAIN_BACKENDS = (".xcom.BaseXCom", ".EnvironmentVariablesBackend", ".MetastoreBackend")
_POLICIES = frozenset(
    "dag_policy get_airflow_context_vars pod_mutation_hook policy task_instance_mutation_hook task_policy".split()
)
_LOCAL_SETTINGS = ("airflow_local_settings.py", "airflow_local_settings/__init__.py")
_OPENLINEAGE_VARIABLES = ("OPENLINEAGE_URL", "OPENLINEAGE_CONFIG", "OPENLINEAGE__TRANSPORT")
_OF_SMTP = "[smtp] has no effect on the built-in runtime; Medusa sends mail through the Connection smtp_default"


def of_settings(settings: Mapping[configuration.Name, str]) -> Iterator[str]:
    for name, kind in _BACKENDS.items():
        value = settings.get(name, "").strip()
        if configuration.is_changed(name, value) and not value.endswith(_PLAIN_BACKENDS):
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
    return notices.of_settings(chosen) + [_OF_SMTP] * has_mail_server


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


def of_home() -> list[str]:
    """Look where Airflow does outside the repository, for its local settings and for plug-ins."""
    chosen = configuration.chosen(("core", "plugins_folder"))
    plugins_folder = os.path.abspath(chosen or os.path.join(AIRFLOW_HOME, "plugins"))
    libraries = [entry for entry in sys.path if os.path.isabs(entry) and not source.in_repository(entry)]
    return list(_of_code([*libraries, os.path.join(AIRFLOW_HOME, "config"), plugins_folder], [plugins_folder]))


def _of_code(import_folders: Iterable[str], plugin_folders: Iterable[str]) -> Iterator[str]:
    for folder in import_folders:
        for path in (os.path.join(folder, name) for name in _LOCAL_SETTINGS):
            yield from (f"{what} in {path}" for what in _of_local_settings(_read(path)))
    for folder in plugin_folders:
        for parent, _, names in sorted(os.walk(folder, followlinks=True)):
            _note("folder", parent)
            paths = (os.path.join(parent, name) for name in sorted(names) if name.endswith(".py"))
            yield from (f"the listeners of the plug-in {path}" for path in paths if _has_listeners(path))


def _note(kind: str, path: str) -> None:
    """Have the file loaded again when the path changes. That alone gives its DAGs no new version."""
    if source.in_repository(path):
        host.transport.note(kind, os.path.relpath(path, defaults["core", "dags_folder"]))


def _read(path: str) -> bytes:
    _note("site file", path)
    with contextlib.suppress(OSError):
        return source.read(path)
    return b""


def _of_local_settings(text: bytes) -> list[str]:
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return ["the code"]
    statements = list(_top_level(tree.body))
    policies = sorted(_POLICIES.intersection(name for statement in statements for name in _names_bound(statement)))
    if policies:
        return [f"the policy {name}" for name in policies]
    return ["the code"] if any(map(_may_have_effect, statements)) else []


def _top_level(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Give the statements that run when a module is imported, with those of its conditions and handlers."""
    for node in body:
        if isinstance(node, (ast.If, ast.Try, ast.ExceptHandler)):
            yield from _top_level(child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr))
        else:
            yield node


def _names_bound(statement: ast.AST) -> list[str]:
    if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
        return [statement.name]
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return [each.asname or each.name for each in statement.names]
    return [node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def _may_have_effect(statement: ast.AST) -> bool:
    """Say whether a statement may do more than give the UI or the logs a value."""
    if isinstance(statement, ast.ImportFrom):
        return "*" in _names_bound(statement)
    if isinstance(statement, ast.Assign):
        return not all(isinstance(target, ast.Name) for target in statement.targets)
    if isinstance(statement, ast.Expr):
        return not isinstance(statement.value, ast.Constant)
    return not isinstance(statement, (ast.Import, ast.FunctionDef, ast.ClassDef, ast.AnnAssign, ast.Pass))


def _has_listeners(path: str) -> bool:
    text = _read(path)
    if b"listeners" not in text or b"Plugin" not in text:
        return False
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError):
        return False  # Airflow passes over a plug-in that does not load.
    return any(map(_adds_listeners, nodes))


def _adds_listeners(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return ast.unparse(node.func).endswith(("listeners.append", "listeners.extend"))
    if not isinstance(node, (ast.Assign, ast.AnnAssign, ast.AugAssign)) or node.value is None:
        return False
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    names = [getattr(part, "id", getattr(part, "attr", "")) for target in targets for part in ast.walk(target)]
    return "listeners" in names and ast.unparse(node.value) not in ("[]", "()", "None")
