"""Gives the flow.Command of a task that is one container.

A subclass may put code around the container's execute. Code that comes before the container is run when the task's templates
are rendered. Code that comes after it needs a Python that waits for the container, which only real Airflow's operators have.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import shlex
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from medusa_runtime.describe import classes, links
from medusa_runtime.interface import Context, Task, runtime
from medusa_runtime.link import xcom
from medusa_runtime.pods import docker, functions, shell

OPERATORS = ("KJobOperator", "KubernetesPodOperator", "DockerOperator")

# A worker follows the pod, so the operator's own methods for that are not called.
_FOLLOWING = frozenset(
    """await_pod_completion await_pod_start cleanup create_pod_request_obj execute_async execute_complete execute_sync
    extract_xcom find_pod get_or_create_pod on_kill post_complete_action process_pod_deletion""".split()
)
# The classes behind the @task decorators, whose work _with_function does instead.
_DECORATED = (
    "DecoratedOperator",
    "_DockerDecoratedOperator",
    "_KubernetesCmdDecoratedOperator",
    "_KubernetesDecoratedOperator",
)


class _Launch(BaseException):
    """Raised where Airflow would start the container, to hand it over to a worker."""


def refusal(operator: type) -> str:
    return (
        f"Medusa does not support Python code that waits for a container, as in {operator.__name__}; "
        "end execute with `return super().execute(context)`, outside any try or with, "
        "and move what follows to a callback or a task of its own"
    )


def _is_launch(node: ast.AST | None) -> bool:
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "execute"):
        return False
    # Unlike these two, cursor.execute(sql) is not ours.
    on_super = ast.unparse(node.func.value).startswith("super(")
    return on_super or bool(node.args) and ast.unparse(node.args[0]) == "self"


def _final_launches(body: list[ast.stmt], is_last: bool) -> int:
    """Count the calls of the inherited execute after which the function only returns."""
    count = 0
    for statement, following in zip(body, [*body[1:], None]):
        ends = is_last and following is None
        if isinstance(statement, ast.If):
            count += _final_launches(statement.body, ends) + _final_launches(statement.orelse, ends)
        elif isinstance(statement, ast.Return) or isinstance(statement, ast.Expr) and ends:
            count += _is_launch(statement.value)
        elif isinstance(statement, ast.Assign) and isinstance(following, ast.Return) and following.value:
            count += _is_launch(statement.value) and ast.unparse(following.value) == ast.unparse(statement.targets[0])
    return count


@functools.cache
def _ends_with_launch(method: Any) -> bool:
    try:
        function = functions.parse_function(method).node
    except (OSError, TypeError, ValueError):
        return False
    launches = sum(map(_is_launch, ast.walk(function)))
    return not function.decorator_list and 0 < launches == _final_launches(function.body, True)


def _own_executes(operator: type, known: type) -> list[Any]:
    """Give the execute methods that subclasses have put around the container's."""
    added = [each for each in operator.__mro__ if each not in known.__mro__ and "execute" in vars(each)]
    # Airflow wraps each execute in a guard of its own.
    return [
        inspect.unwrap(vars(each)["execute"])
        for each in added
        if not (each.__name__ in _DECORATED and classes.is_standard(each))
    ]


def ends_with_launch(operator: type, known: type) -> bool:
    """Say whether a class has no code to run after its container."""
    has_post_execute = "post_execute" in classes.overridden(operator, known)
    return not has_post_execute and all(map(_ends_with_launch, _own_executes(operator, known)))


def following_methods(operator: type, known: type) -> list[str]:
    return sorted(name for name in _FOLLOWING if getattr(operator, name, None) is not getattr(known, name, None))


def follows_pod(task: Task, known: type) -> bool:
    """Say whether a task has code of its own for the time in which its container runs."""
    has_callbacks = classes.argument(task, "callbacks") or classes.argument(
        task, "progress_callback", "_progress_callback"
    )
    return bool(has_callbacks or following_methods(classes.operator_class(task), known))


def _has_prelude(task: Task, known: type) -> bool:
    return bool(
        task._pre_execute_hook or _own_executes(type(task), known) or "pre_execute" in classes.replaced(task, known)
    )


def varies(task: Task, known: type) -> bool:
    """Tell whether the command has to be made for each attempt, even with no template in it."""
    if _has_prelude(task, known) or hasattr(task, "python_callable") or links.has_own(task, known):
        return True
    if known.__name__ == "KubernetesPodOperator":
        return runtime().site.has_pod_mutation_hook or "build_pod_request_obj" in classes.replaced(task, known)
    return known.__name__ == "KJobOperator" and bool(task.needs_attempt())


def command(task: Task, known: Any, context: Context | None) -> dict[str, Any]:
    """Run the task up to its container, and give the flow.Command."""
    if not _has_prelude(task, known):
        return _command(task, known, context)
    try:
        with _launch_intercepted(known):
            runtime().pre_execute(task, context)
            # A decorated task's own execute does nothing that _with_function does not.
            result = (task.execute if _own_executes(type(task), known) else known.execute)(context)
    except _Launch:
        return _command(task, known, context)
    except runtime().exceptions.AirflowSkipException as skip:
        return {"settled": {"state": "skipped", "message": str(skip)}}
    value = xcom.encode(result) if task.do_xcom_push else None
    return {"settled": {"state": "success", **({} if value is None else {"value": value})}}


@contextlib.contextmanager
def _launch_intercepted(known: Any) -> Iterator[None]:
    def launch(*arguments: Any, **options: Any) -> NoReturn:
        raise _Launch

    original = known.execute
    known.execute = launch
    try:
        yield
    finally:
        known.execute = original


def _command(task: Task, known: type, context: Context | None) -> dict[str, Any]:
    if known.__name__ == "KJobOperator":
        own: dict[str, Any] = task.container_command()
        return own
    plain = docker.command if known.__name__ == "DockerOperator" else functools.partial(_pod_command, context=context)
    return _with_function(task, context, plain) if hasattr(task, "python_callable") else plain(task)


def _pod_command(task: Task, context: Context | None) -> dict[str, Any]:
    timeouts = [getattr(task, "schedule_timeout_seconds", None), task.startup_timeout_seconds]
    return {
        "pod": runtime().pod(task, context),
        "start_timeout": sum(float(seconds or 0) for seconds in timeouts),
        "skip_exit_codes": shell.skip_codes(task),
        "result_file": shell.XCOM_FILE if task.do_xcom_push else "",
        "multiple_outputs": bool(getattr(task, "multiple_outputs", False)),
    }


def _with_function(task: Task, context: Context, plain: Callable[[Task], dict[str, Any]]) -> dict[str, Any]:
    """Give the command of @task.kubernetes, @task.docker or @task.kubernetes_cmd."""
    if hasattr(task, "args_only"):
        words = _command_words(task, context)
        task.cmds, task.arguments = ([], words) if task.args_only else (words, [])
        return plain(task)
    result_file = shell.XCOM_FILE if task.do_xcom_push else ""
    if classes.is_a(task, "DockerOperator"):
        task.command = functions.program(shlex.split(task.python_command), result_file)
    else:
        task.cmds, task.arguments = functions.program(["python3"], result_file), []
    described = plain(task)
    return {
        **described,
        # Arguments may hold secrets, which nobody could tell once they are packed.
        "secret_env": {**described.get("secret_env", {}), **functions.as_variables(task, context)},
        "push_output": False,
        "result_file": result_file,
        "multiple_outputs": bool(task.multiple_outputs),
    }


def _command_words(task: Task, context: Context) -> list[str]:
    context.update(task.op_kwargs)
    given = task.python_callable(
        *task.op_args, **functions.determine_kwargs(task.python_callable, task.op_args, context)
    )
    if not (given and isinstance(given, list) and all(isinstance(word, str) for word in given)):
        raise TypeError(f"a @task.kubernetes_cmd function must return a list of strings, not {given!r}")
    return list(task.render_template(given, context))
