"""Subclasses that put code around a container's execute.

Code that comes before the container is run when the task's templates are rendered. Code that comes after it has
nowhere to run, as no Python waits for the Job.
"""

from __future__ import annotations

import ast
import functools
import inspect
from typing import Any

from airflow.builtin.functions import parse_function
from airflow.core import xcom
from airflow.core.exceptions import AirflowSkipException, UnsupportedFeature
from airflow.core.operator import BaseOperator
from medusa.containers.base import ContainerOperator, Launch


def refusal(operator: type) -> UnsupportedFeature:
    return UnsupportedFeature(
        f"Python code that waits for a container, as in {operator.__name__}",
        "end execute with `return super().execute(context)`, outside any try or with, "
        "and move what follows to a callback or a task of its own",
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
        function = parse_function(method).node
    except (OSError, TypeError, ValueError):
        return False
    launches = sum(map(_is_launch, ast.walk(function)))
    return not function.decorator_list and 0 < launches == _final_launches(function.body, True)


def is_one_job(operator: type[ContainerOperator]) -> bool:
    own = operator.__mro__[: operator.__mro__.index(ContainerOperator)]
    return operator.post_execute is BaseOperator.post_execute and all(
        _ends_with_launch(vars(each)["execute"]) for each in own if "execute" in vars(each)
    )


def has_prelude(task: ContainerOperator) -> bool:
    return bool(task._pre_execute_hook) or any(
        inspect.getattr_static(task, name) is not getattr(ContainerOperator, name)
        for name in ("pre_execute", "execute")
    )


def command(task: ContainerOperator, context: Any) -> dict[str, Any]:
    """Run the task up to its container, and give the flow.Command."""
    task._rehearsing = True
    try:
        task.pre_execute(context=context)
        result = task.execute(context)
    except Launch:
        return task.container_command(context)
    except AirflowSkipException as skip:
        return {"settled": {"state": "skipped", "message": str(skip)}}
    value = xcom.encode(result) if task.do_xcom_push else None
    return {"settled": {"state": "success", **({} if value is None else {"value": value})}}
