"""For the migration report: notes what a file needs, both as it loads and later, in its tasks and templates."""

from __future__ import annotations

import ast
import contextlib
import importlib.util
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from typing import Any

from medusa_runtime.describe import classes, templates
from medusa_runtime.files import edition, observation, providers, source
from medusa_runtime.files.folder import Folder
from medusa_runtime.interface import DAG, Task, runtime
from medusa_runtime.link import host
from medusa_runtime.report.code import Code

_LONGEST_TEMPLATE = 1 << 20
_USUAL_SETTINGS = ("airflow.cfg", "../airflow.cfg", "../config/airflow.cfg")
_JINJA = re.compile(r"\{[{%].*?[}%]\}", re.DOTALL)
_NAMED = r"""(?:(?:\.get\(|\[)\s*['"]([^'"]+)['"]|\.(?!get\b)(\w+))"""
_IN_TEMPLATES = {
    "variable": re.compile(rf"\bvar\.(?:value|json){_NAMED}"),
    "connection": re.compile(rf"(?<![\w.])conn{_NAMED}"),
}
_LOOKUPS = {
    "variable": re.compile(r"\bVariable\.get$"),
    "connection": re.compile(r"\b(get_connection|get_connection_from_secrets|Connection\.get|get_hook)$"),
}
_DATABASE_METHODS = re.compile(r"\b(DagRun\.find|TaskInstance\.\w+)$")


def _need(kind: str, name: object) -> None:
    if isinstance(name, str) and name and not _JINJA.search(name):
        host.transport.note(f"needed {kind}", name)


def take(folder: Folder, dags: Iterable[DAG]) -> None:
    host.transport.note("airflow", str(edition.evidence.decide()))
    seen: set[str] = set()
    for module in list(sys.modules.values()):
        path = vars(module).get("__file__") if hasattr(module, "__dict__") else None
        if isinstance(path, str) and path.endswith(".py") and folder.holds(path):
            _read_file(path, folder, seen)
    for dag in dags:
        for task in dag.tasks:
            _read_task(task)
            if runtime().name == "builtin" and _needs_airflow(task):
                host.transport.note("needs airflow", f"{dag.dag_id}.{task.task_id}")
    _notice_unread_settings(folder)


def _needs_airflow(task: Task) -> bool:
    """A provider brings Airflow with it. The operators that the built-in runtime has itself are in other modules."""
    return any(base.__module__.startswith(providers.PREFIX) for base in classes.operator_class(task).__mro__)


def _notice_unread_settings(folder: Folder) -> None:
    """On the old site the repository was often Airflow's home."""
    home = os.environ.get("AIRFLOW_HOME", "~/airflow")
    read = os.path.realpath(os.path.expanduser(os.environ.get("AIRFLOW_CONFIG", f"{home}/airflow.cfg")))
    for name in _USUAL_SETTINGS:
        path = os.path.realpath(os.path.join(folder.path, name))
        if path != read and os.path.isfile(path):
            runtime().site.notices.append(f"{name} is not read; if the site uses it, name it in AIRFLOW_CONFIG")


def _read_file(path: str, folder: Folder, seen: set[str]) -> None:
    if path in seen:
        return
    seen.add(path)
    with contextlib.suppress(OSError, SyntaxError, ValueError):
        code = Code(ast.parse(source.read(path)))
        for imported in code.needed_imports():
            _read_import(imported, folder)
        _read_code(code)
        for helper in _helpers(code.imports(), folder):
            _read_file(helper, folder, seen)


def _helpers(imports: Iterable[str], folder: Folder) -> Iterator[str]:
    """Give the repository's files that imports may name. One that only a task imports has not been loaded."""
    places = [entry for entry in sys.path if folder.holds(entry)]
    for module in {module for path in imports for module in _prefixes(path)}:
        stems = (os.path.join(place, *module.split(".")) for place in places)
        with observation.unobserved():
            found = [stem + end for stem in stems for end in (".py", "/__init__.py") if os.path.isfile(stem + end)]
        yield from found[:1]


def _read_code(code: Code) -> None:
    for node in ast.walk(code.tree):
        if isinstance(node, ast.Call):
            _read_call(node, code)
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
            name = code.text(node.slice)
            if name and code.spelling(node.value) in ("environ", "os.environ"):
                _need_environment(name)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            _read_template(node.value)


def _need_environment(name: str) -> None:
    if name not in set(os.environ) and not name.startswith("AIRFLOW_CTX_"):
        source.warn(f"the code reads the environment variable {name}, which is not set here")


def _read_call(call: ast.Call, code: Code) -> None:
    function = code.spelling(call.func)
    first = [*call.args, *(each.value for each in call.keywords if each.arg in ("key", "conn_id"))][:1]
    for kind, pattern in _LOOKUPS.items():
        if first and pattern.search(function):
            _need(kind, code.text(first[0]))
    if function.endswith("Hook") and first:
        _need("connection", code.text(first[0]))
    for keyword in call.keywords:
        if (keyword.arg or "").endswith("conn_id"):
            _need("connection", code.text(keyword.value))
    match = _DATABASE_METHODS.search(function)
    if match and runtime().name == "builtin":
        host.transport.note("unsupported", f"airflow.models.{match[1]}")


def _prefixes(path: str) -> Iterator[str]:
    """Give a.b.c, a.b and a."""
    while path:
        yield path
        path = path.rpartition(".")[0]


def _read_import(path: str, folder: Folder) -> None:
    top = path.partition(".")[0]
    if top == "airflow":
        _read_airflow_import(path)
    elif top != "medusa" and top not in sys.builtin_module_names:
        _read_library_import(path, folder)


def _read_airflow_import(path: str) -> None:
    module = runtime().survey_import(path)
    if module:
        package = providers.package_of(module)
        _need("provider", package)
        if not any(providers.folders(each) for each in _prefixes(module) if providers.package_of(each) == package):
            host.transport.note("missing", package)


def _read_library_import(path: str, folder: Folder) -> None:
    top = path.partition(".")[0]
    absent = next((each for each in _prefixes(path) if each in runtime().placeholders()), None)
    top = absent or top
    spec = None
    with contextlib.suppress(ImportError, ValueError):
        spec = None if absent else importlib.util.find_spec(top)
    if spec and spec.origin == "Medusa":  # We have the data classes of kubernetes and docker.
        return
    if spec:
        place = spec.origin or next(iter(spec.submodule_search_locations or ()), "")
        is_standard = place == "frozen" or place.startswith(sysconfig.get_path("stdlib")) and "-packages" not in place
        if is_standard or folder.holds(place):
            return
    elif top in getattr(sys, "stdlib_module_names", ()):
        return
    else:
        host.transport.note("missing", top)
    _need("module", top)


def _read_template(text: str) -> None:
    for code in _JINJA.findall(text):
        for kind, pattern in _IN_TEMPLATES.items():
            for quoted, plain in pattern.findall(code):
                _need(kind, quoted or plain)


def _read_task(task: Task) -> None:
    fixed = task.partial_kwargs if classes.is_mapped(task) else {}
    arguments: dict[str, Any] = {**vars(task).get("_defaults", {}), **vars(task), **fixed}
    for name, value in arguments.items():
        if name.endswith("conn_id"):
            _need("connection", value)
    fields = [task, vars(task).get("own_arguments"), fixed]
    for leaf in templates.leaves(fields, set()):
        if isinstance(leaf, str):
            _read_template(_template_file(task.dag, leaf) or leaf)
    mails_on_failure = arguments.get("email") and (arguments.get("email_on_failure") or arguments.get("email_on_retry"))
    if mails_on_failure or (classes.is_a(task, "EmailOperator") and not arguments.get("conn_id")):
        _need("connection", "smtp_default")
    _need("dag", arguments.get("trigger_dag_id"))
    if classes.is_a(task, "BashOperator"):
        _check_script(task, arguments.get("bash_command"))


def _check_script(task: Task, command: object) -> None:
    """Real Airflow has already put a script's contents in the place of its name."""
    if not isinstance(command, str) or not command.endswith((".sh", ".bash")) or _template_file(task.dag, command):
        return
    source.warn(
        f"the task {task.task_id} will fail: the ending of its bash_command makes that the name of a template file, "
        "and there is none; add a space after it",
        source.line_of(task),
    )


def _template_file(dag: DAG, name: str) -> str | None:
    if re.fullmatch(r"[^\s{]+\.\w+", name):
        for folder in (dag.folder, *(dag.template_searchpath or ())):
            with contextlib.suppress(OSError, ValueError), open(f"{folder}/{name}", encoding="utf-8") as file:
                return file.read(_LONGEST_TEMPLATE)
    return None
