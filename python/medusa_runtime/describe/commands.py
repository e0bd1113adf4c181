"""Gives the flow.Command of a shell or container task."""

from __future__ import annotations

import functools
import os
import re
from typing import Any

from medusa_runtime.describe import classes, containers, kinds, templates, values
from medusa_runtime.files import observation, source
from medusa_runtime.files.folder import Folder
from medusa_runtime.interface import Context, Task, runtime
from medusa_runtime.pods import executor_config, shell

# Where Airflow's images keep the repository.
USUAL_HOMES = ("/opt/airflow", "${AIRFLOW_HOME}", "$AIRFLOW_HOME")
_FOLDER_SETTINGS = ("${AIRFLOW__CORE__DAGS_FOLDER}", "$AIRFLOW__CORE__DAGS_FOLDER")
# Airflow's home as a whole path, as in `cd /opt/airflow`.
_BARE_HOME = re.compile(rf"(?<![\w.])({'|'.join(map(re.escape, USUAL_HOMES))})/?(?![\w./-])")
# The fields that reach a command as they are, and so may hold macros.
_MACRO_FIELDS = {"BashOperator": ("bash_command", "env", "cwd"), "KJobOperator": ("script", "env")}


def _has_own_pod(task: Task) -> bool:
    known = kinds.base(task)
    return known is not None and known.__name__ in ("KubernetesPodOperator", "DockerOperator")


def pod(task: Task, task_kind: str, folder: Folder) -> dict[str, Any] | None:
    """Give the flow.Pod that executor_config asks for."""
    if not task.executor_config:
        return None
    if _has_own_pod(task) and task_kind == "container":
        message = "executor_config has no effect on a pod or Docker task, as no other pod launches it"
        source.warn(message, source.line_of(task))
        return None
    return executor_config.pod(task, folder.path)


def image(task: Task) -> str:
    """Give the image that executor_config names, in any of its three spellings."""
    return values.text(executor_config.image(task), "the image") if task.executor_config else ""


def _command(task: Task, task_kind: str, context: Context | None) -> dict[str, Any]:
    if task_kind == "container":
        return containers.command(task, kinds.base(task), context)
    return {
        "script": shell.script_text(task.bash_command, "bash_command"),
        "image": image(task),
        "env": {**runtime().shell_environment, **shell.text_environment(task.env)},
        "replace_env": task.env is not None and not task.append_env,
        "cwd": os.fspath(task.cwd or ""),
        "skip_exit_codes": shell.skip_codes(task),
        "push_output": bool(task.do_xcom_push),
    }


def path_pattern(path: str) -> re.Pattern[str]:
    """Match a folder's own path, and not a longer one that merely holds it, such as dags-old."""
    return re.compile(rf"(?<![\w.]){re.escape(path)}(?![\w.-])")


def usual_paths(folder: Folder) -> dict[str, str]:
    """Give the paths that the DAG folder and its neighbours have in Airflow's images, each with its path from the former."""
    places = {"dags": ".", **{path[3:]: path for path in folder.neighbours() if ".." not in path[3:]}}
    return {f"{home}/{name}": path for home in USUAL_HOMES for name, path in places.items()}


def _code_places(command: dict[str, Any], folder: Folder) -> dict[str, str]:
    """Give each path of the run's code that a command names, with its path from the DAG folder."""
    text = "\n".join([leaf for leaf in templates.leaves(command, set()) if isinstance(leaf, str)])
    places = {**usual_paths(folder), **dict.fromkeys(_FOLDER_SETTINGS, "."), **folder.places()}
    named = {path: place for path, place in places.items() if path in text and path_pattern(path).search(text)}
    if _BARE_HOME.search(text):  # Relative paths may then lead to the code.
        named[f"{USUAL_HOMES[0]}/dags"] = "."
    return named


def _with_code(command: dict[str, Any], places: dict[str, str]) -> dict[str, Any]:
    if not places:
        return command
    paths = [path for path, place in places.items() if place == "."]
    return {
        **command,
        "code_paths": sorted(paths or [f"{USUAL_HOMES[0]}/dags"], key=len, reverse=True),
        "code_neighbours": {path: place for path, place in places.items() if place != "."},
    }


def rendered(task: Task, task_kind: str, context: Context, folder: Folder) -> dict[str, Any]:
    """Give the command of a task whose templates have been rendered."""
    command = _command(task, task_kind, context)
    return _with_code(command, _code_places(command, folder))


def static(task: Task, task_kind: str, folder: Folder) -> tuple[dict[str, Any], Task] | None:
    """Give the command, and the rendered task, if they are the same for every attempt except for their macros."""
    known = kinds.base(task)
    if known is None or task_kind == "container" and containers.varies(task, known):
        return None
    is_exact = known.__name__ == "BashOperator" or type(task) is known
    ready = templates.render_for_all(task, known, _MACRO_FIELDS.get(known.__name__, ()) if is_exact else ())
    if ready is None:
        return None
    plain, macros = ready
    try:
        command = _command(plain, task_kind, None)
    except (TypeError, ValueError, runtime().exceptions.AirflowException, OSError) as error:
        if not _has_own_pod(task):
            raise
        # Airflow finds these only when the task runs, so the file's other tasks must load.
        source.warn(f"the task {task.task_id} will fail: {error}", source.line_of(task))
        return None
    places = _code_places(command, folder)
    # The folder lies elsewhere for each commit, and the definition must not change with that.
    if not places.keys().isdisjoint(folder.places()) or not observation.is_repeatable():
        return None
    command = _with_code(command, places)
    if macros:
        command = {**command, "blanks": macros}  # Stored definitions have the macros under this key.
    return command, plain


def relocate(task: Task, folder: Folder) -> None:
    """Lead the usual paths in a shell task that Python runs to the run's code, as a worker does for any other."""
    if not classes.is_a(task, "BashOperator"):
        return

    def moved(text: Any) -> Any:
        for path, place in usual_paths(folder).items() if isinstance(text, str) else ():
            here = os.path.normpath(os.path.join(folder.path, place))
            text = path_pattern(path).sub(here.replace("\\", "\\\\"), text)
        return text

    task.bash_command, task.cwd = moved(task.bash_command), moved(task.cwd)
    if isinstance(task.env, dict):
        task.env = {name: moved(value) for name, value in task.env.items()}
    make_command = getattr(task, "python_callable", None)
    if make_command:  # A @task.bash has no command until its function has run.
        task.python_callable = functools.wraps(make_command)(
            lambda *given, **named: moved(make_command(*given, **named))
        )
