"""The base of every task."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from airflow.basics import ids, unsupported
from airflow.basics.enums import NOTSET, TriggerRule
from airflow.basics.logs import LoggingMixin
from airflow.basics.protocols import DagLike, GroupLike
from airflow.execution.asset_events import call_yielding
from airflow.execution.instances import states
from airflow.execution.pauses import TaskDeferralError, TaskDeferralTimeout, TaskDeferred
from airflow.graph import scope
from airflow.graph.default_args import with_defaults
from airflow.graph.node import Node
from airflow.graph.xcom_arg import XComArg
from airflow.rendering.param import ParamsDict
from airflow.rendering.templating import Templater
from airflow.services import timezone
from airflow.services.configuration import conf

from medusa_runtime.describe import templates
from medusa_runtime.describe.assets import listed
from medusa_runtime.describe.checks import IGNORED_TASK_ARGUMENTS
from medusa_runtime.files import edition, source
from medusa_runtime.link.xcom import XCOM_RETURN_KEY

__all__ = ["BaseOperator", "Operator"]

# These are kept as they are given.
_KEPT_ARGUMENTS = """allow_nested_operators doc doc_json doc_md doc_rst doc_yaml email ignore_first_depends_on_past
    inlets logger_name map_index_template on_execute_callback on_failure_callback on_retry_callback on_skipped_callback
    on_success_callback outlets provide_context sla""".split()
_PLAIN_ARGUMENTS = frozenset(IGNORED_TASK_ARGUMENTS + _KEPT_ARGUMENTS)


def _usual_values() -> dict[str, Any]:
    return {
        "allow_nested_operators": True,
        "ignore_first_depends_on_past": edition.major() == 2,
        "wait_for_past_depends_before_skipping": False,
    }


def _as_rule(given: Any) -> Any:
    """Give the member of the version's enum. Describing the task reports a value that is no rule."""
    if type(given) is str or isinstance(given, Enum):
        with contextlib.suppress(ValueError):
            return states().TriggerRule(TriggerRule(given).value)
    return given


def _default_timeout() -> timedelta | None:
    is_set = conf.get("core", "default_task_execution_timeout")
    return timedelta(seconds=conf.getint("core", "default_task_execution_timeout")) if is_set else None


def _or_mail_setting(value: Any, key: str) -> Any:
    return conf.getboolean("email", key) if value is NOTSET else value


class BaseOperator(Node, Templater, LoggingMixin):
    template_fields_renderers: Mapping[str, str] = {}
    operator_extra_links: Sequence[Any] = ()
    shallow_copy_attrs: Sequence[str] = ()
    ui_color = "#fff"
    ui_fgcolor = "#000"
    inlets: Any = ()
    outlets: Any = ()
    email: Any = None
    sla: Any = None
    on_execute_callback: Any = None
    subdag: Any = None
    overwrite_rtif_after_execution = False
    start_from_trigger = False
    start_trigger_args: Any = None
    doc_md: str | None = None
    map_index_template: str | None = None
    _defaults: dict[str, Any]
    # What `partial` makes leads to a subclass of this class, so `_wiring` supplies it.
    _partial_class: ClassVar[Callable[[type[BaseOperator], dict[str, Any]], Any]]

    CALLBACKS = tuple(f"on_{event}_callback" for event in ("execute", "success", "failure", "retry", "skipped"))

    def __init_subclass__(cls, **arguments: Any) -> None:
        super().__init_subclass__(**arguments)
        if "__init__" in vars(cls) or not hasattr(cls.__init__, "applies_defaults"):
            cls.__init__ = with_defaults(cls.__init__)  # type: ignore[method-assign]

    def __init__(
        self,
        task_id: str,
        *,
        dag: DagLike | None = None,
        task_group: GroupLike | None = None,
        default_args: Mapping[str, Any] | None = None,
        params: Mapping[str, Any] | None = None,
        task_display_name: str | None = None,
        owner: Any = None,
        start_date: datetime | None = None,
        end_date: datetime | None = None,
        trigger_rule: str = TriggerRule.ALL_SUCCESS,
        depends_on_past: bool = False,
        wait_for_downstream: bool = False,
        retries: Any = NOTSET,
        retry_delay: timedelta | float | None = None,
        retry_exponential_backoff: bool | float = False,
        max_retry_delay: timedelta | float | None = None,
        execution_timeout: Any = NOTSET,
        queue: str | None = None,
        pool: str | None = None,
        pool_slots: int = 1,
        priority_weight: int = 1,
        weight_rule: str | None = None,
        max_active_tis_per_dag: int | None = None,
        max_active_tis_per_dagrun: int | None = None,
        task_concurrency: int | None = None,
        executor_config: Mapping[str, Any] | None = None,
        do_xcom_push: bool = True,
        multiple_outputs: bool = False,
        pre_execute: Callable[..., Any] | None = None,
        post_execute: Callable[..., Any] | None = None,
        email_on_failure: Any = NOTSET,
        email_on_retry: Any = NOTSET,
        **others: Any,
    ) -> None:
        if unknown := sorted(others.keys() - _PLAIN_ARGUMENTS):
            raise TypeError(f"{type(self).__name__} (task {task_id}) has no argument {', '.join(map(repr, unknown))}")
        vars(self).update(_usual_values(), **others)
        if edition.major() == 3:
            vars(self).update({name: listed(getattr(self, name)) for name in self.CALLBACKS})
        self.inlets, self.outlets = listed(self.inlets), listed(self.outlets)
        dag, task_group = scope.place(dag, task_group)
        source.remember_line(self, source.line_of(self.stands_for))
        ids.check_id(task_id, "task_id")
        self.task_id = task_group.child_id(task_id) if task_group else task_id
        self.task_display_name = task_display_name or self.task_id
        self.upstream_task_ids = set()
        self.downstream_task_ids = set()

        self.params = ParamsDict(dag.params if dag else None)
        self.params.declare(params or {})
        # Unlike other default_args, those of a group or of the task itself win.
        self.params.declare(self._defaults.get("params") or {})
        self.owner = owner or conf.get("operators", "default_owner")
        self.start_date = timezone.convert_to_utc(timezone.as_datetime(start_date, "start_date"))
        self.end_date = timezone.convert_to_utc(timezone.as_datetime(end_date, "end_date"))
        self.trigger_rule = _as_rule(trigger_rule)
        self.depends_on_past = depends_on_past or wait_for_downstream
        self.wait_for_downstream = wait_for_downstream

        self.retries = conf.getint("core", "default_task_retries") if retries is NOTSET else retries
        delay = conf.getint("core", "default_task_retry_delay") if retry_delay is None else retry_delay
        self.retry_delay = timezone.as_timedelta(delay, "retry_delay")
        self.retry_exponential_backoff = retry_exponential_backoff
        self.max_retry_delay = max_retry_delay
        if execution_timeout is NOTSET:
            execution_timeout = _default_timeout()
        if execution_timeout is not None and not isinstance(execution_timeout, timedelta):
            raise ValueError(f"execution_timeout must be a timedelta, not {execution_timeout!r}")
        self.execution_timeout = execution_timeout

        self.queue = queue or conf.get("operators", "default_queue")
        self.pool = pool or "default_pool"
        self.pool_slots = pool_slots
        self.priority_weight = priority_weight
        self.weight_rule = weight_rule or conf.get("core", "default_task_weight_rule")
        self.max_active_tis_per_dag = task_concurrency if max_active_tis_per_dag is None else max_active_tis_per_dag
        self.max_active_tis_per_dagrun = max_active_tis_per_dagrun
        self.executor_config = executor_config or {}

        self.do_xcom_push = do_xcom_push
        self.multiple_outputs = multiple_outputs
        self._pre_execute_hook = pre_execute
        self._post_execute_hook = post_execute
        self.email_on_failure = _or_mail_setting(email_on_failure, "default_email_on_failure")
        self.email_on_retry = _or_mail_setting(email_on_retry, "default_email_on_retry")
        if self.stands_for:
            self.stands_for.hand_over(self)
        elif dag:
            dag.add_task(self, task_group)

    __init__ = with_defaults(__init__, also=_PLAIN_ARGUMENTS)

    def __repr__(self) -> str:
        return f"<Task({self.task_type}): {vars(self).get('task_id')}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> BaseOperator:
        twin = memo[id(self)] = object.__new__(type(self))
        for name, value in vars(self).items():
            vars(twin)[name] = copy.copy(value) if name in self.shallow_copy_attrs else copy.deepcopy(value, memo)
        return twin

    @property
    def task_type(self) -> str:
        return type(self).__name__

    @property
    def operator_name(self) -> str:
        return getattr(self, "custom_operator_name", self.task_type)

    @property
    def output(self) -> XComArg:
        return XComArg(self)

    @classmethod
    def argument_names(cls) -> frozenset[str] | None:
        """Give the names that the class and its bases accept, or None if only making one can tell."""
        if any(base.__module__.startswith("airflow.containers.") for base in cls.__mro__):
            return None  # Their arguments are in tables.
        return frozenset(
            name for base in cls.__mro__ for name in getattr(vars(base).get("__init__"), "argument_names", ())
        )

    @classmethod
    def partial(cls, **arguments: Any) -> Any:
        return BaseOperator._partial_class(cls, arguments)

    def defer(self, *, trigger: Any, method_name: str, kwargs: Any = None, timeout: Any = None) -> NoReturn:
        raise TaskDeferred(trigger=trigger, method_name=method_name, kwargs=kwargs, timeout=timeout)

    def resume_execution(self, next_method: str, next_kwargs: dict[str, Any] | None, context: Any) -> Any:
        arguments = next_kwargs or {}
        if next_method != "__fail__":
            return getattr(self, next_method)(context, **arguments)
        if arguments.get("traceback"):
            self.log.error("The trigger failed:\n%s", "\n".join(arguments["traceback"]))
        raise (TaskDeferralTimeout if arguments["error"] == "Trigger timeout" else TaskDeferralError)(
            arguments["error"]
        )

    def pre_execute(self, context: Any) -> None:
        if self._pre_execute_hook:
            call_yielding(self._pre_execute_hook, context)

    def execute(self, context: Any) -> Any:
        raise NotImplementedError(f"{self.task_type} has no execute method")

    def post_execute(self, context: Any, result: Any = None) -> None:
        if self._post_execute_hook:
            call_yielding(self._post_execute_hook, context, result)

    def on_kill(self) -> None:
        """Called when the task is told to stop."""

    def _blame_field(self, name: str) -> source.blame:  # type: ignore[override]
        return source.blame(source.line_of(self), f"{name} of the task {self.task_id}")

    def add_inlets(self, inlets: Iterable[Any]) -> None:
        self.inlets.extend(inlets)

    def add_outlets(self, outlets: Iterable[Any]) -> None:
        self.outlets.extend(outlets)

    if not TYPE_CHECKING:
        __getattr__ = unsupported.refusing("BaseOperator")

    def set_xcomargs_dependencies(self) -> None:
        """Make the task follow those whose output its template fields hold."""
        for value in templates.leaves(self, set()):
            if isinstance(value, XComArg):
                self.set_upstream(value)

    @staticmethod
    def xcom_push(context: Any, key: str, value: Any, execution_date: datetime | None = None) -> None:
        context["ti"].xcom_push(key=key, value=value, execution_date=execution_date)

    @staticmethod
    def xcom_pull(
        context: Any, task_ids: Any = None, dag_id: str | None = None, key: str = XCOM_RETURN_KEY, **options: Any
    ) -> Any:
        return context["ti"].xcom_pull(task_ids=task_ids, dag_id=dag_id, key=key, **options)


for _name in _PLAIN_ARGUMENTS - vars(BaseOperator).keys():
    setattr(BaseOperator, _name, None)

Operator = BaseOperator
