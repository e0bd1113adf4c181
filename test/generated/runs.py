"""Writes a file that is run: templates, params, XComs, mapping, branches, trigger rules and the context.

No result may depend on which of two tasks ends first. So a DAG has failures or skips, and never both. A task that may
start before its parents have ended reads no XCom.
"""

from __future__ import annotations

import expressions
from writer import DATES, PARAMS, SCHEDULES, Writer, arguments

_VALUES = [
    "7",
    "0",
    "''",
    "'text'",
    "'{{ ds }}'",
    "None",
    "[1, 2]",
    "{'a': 1, 'b': [None]}",
    "(1, 'x')",
    "1.5",
    "False",
]
# Airflow stores these in a form of its own, so only what the next task gets is compared.
_RICH_VALUES = [
    "datetime(2024, 1, 2, 3, tzinfo=timezone.utc)",
    "pendulum.datetime(2024, 1, 2, tz='Asia/Tokyo')",
    "date(2024, 1, 2)",
    "timedelta(hours=3)",
    "Decimal('1.5')",
    "{7}",
    "{1: 'one'}",
    "[(1, 2), {'a': (3,)}]",
]
_OF_PYTHON = {
    "op_args": ["['{{ ds }}']", "[[]]"],
    "op_kwargs": ["{'own': '{{ ts }}'}", "{'ds': 'mine'}", "{'own': ('{{ 1 + 1 }}', {'{{ 2 }}'})}"],
    "templates_dict": ["{'day': '{{ ds_nodash }}'}", "{'file': 'query.sql'}"],
    "templates_exts": ["['.sql']"],
    "params": PARAMS,
    "default_args": [f"{{'params': {params}}}" for params in PARAMS],
    "do_xcom_push": ["False"],
    "pre_execute": ["push('before')"],
    "post_execute": ["push('after')"],
}
_COMMANDS = [
    "echo $A-$AIRFLOW_CTX_DAG_OWNER-$AIRFLOW_CTX_TRY_NUMBER-$AIRFLOW_CTX_EXECUTION_DATE-$AIRFLOW_CTX_LOGICAL_DATE",
    "echo ${AIRFLOW_VAR_SHAPE:-unset}",
    "printf 'caf\\351'",
    "echo one; echo; echo '  two  ' >&2",
    "echo one; echo",
    "ls -A | wc -l",
    "true",
]
_OF_SHELLS = {
    "env": ["{'A': 'a {{ ds }}'}", "{}"],
    "append_env": ["True"],
    "cwd": ["'/usr'"],
    "output_encoding": ["'latin-1'"],
    "output_processor": ["str.upper"],
    "do_xcom_push": ["False"],
}
_LISTS = ["[1, 2]", "['{{ ds }}', 'b', 'c']", "{'x': 1, 'y': 2}", "[[1], [2, 3]]", "[None, 0]"]
_WAITING_RULES = ["all_success", "all_success", "all_done", "none_failed"]
_RULES_AFTER_SKIPS = ["none_failed_min_one_success", "none_skipped", "all_skipped"]
_EARLY_RULES = ["one_success", "one_done", "one_failed", "all_failed", "always"]
_OF_DAGS = {
    "render_template_as_native_obj": ["True"],
    "template_undefined": ["jinja2.Undefined"],
    "jinja_environment_kwargs": ["{'trim_blocks': True}", "{'keep_trailing_newline': True}"],
}
_PULLS = [
    "task_ids='{a}'",
    "task_ids=['{a}']",
    "task_ids=['{b}', '{a}']",
    "task_ids='{a}', key='extra'",
    "task_ids='{a}', key='absent', default='fallback'",
    "task_ids=['{a}', '{b}'], key='extra'",
    "task_ids='{a}', map_indexes=0",
    "task_ids='{a}', map_indexes=[1, 0]",
]
_FIELDS = [
    "{template!r}",
    "[{template!r}, ({template!r}, 1)]",
    "{{'key': {template!r}, '{{{{ ds }}}}': None}}",
    "Nested({template!r})",
    "Hooked({template!r})",
    "lambda context, jinja_env: jinja_env.from_string({template!r}).render(context)",
    "literal({template!r})",
    "'query.sql'",
    "['query.sql', {template!r}]",
]


class RunFile(Writer):
    def write(self) -> None:
        self._has_failures = self.chance(0.4)
        self._tasks: list[str] = []
        # What each task that others may map over returns.
        self._lists: dict[str, str] = {}
        named = {
            "schedule": self.draw.choice(SCHEDULES),
            "start_date": self.draw.choice(DATES),
            # Manual runs go on, but the schedule makes none.
            "end_date": "datetime(2024, 3, 6)",
            "catchup": "False",
            "params": self.draw.choice(PARAMS),
            "default_args": "dict(retry_delay=timedelta(0), owner='sales')",
            "user_defined_macros": "{'twice': lambda x: x * 2}",
            "user_defined_filters": "{'quoted': lambda x: f'<{x}>'}",
            **self.some(_OF_DAGS, 0.15),
        }
        steps = [self._value, self._list, self._template, self._echo, self._pull, self._map, self._mapped_group]
        steps += [self._python, self._shell, self._rich_value]
        steps += [self._failure, self._early] if self._has_failures else [self._skip, self._branch]
        with self.block(f"with DAG('{self.name}', {arguments(named)}) as dag"):
            self._probe()
            self._value()
            self._list()
            for _ in range(self.draw.randint(4, 7)):
                self.draw.choice(steps)()

    def _add(self, call: str, parents: list[str]) -> str:
        """Write a task. ID in the call stands for its id."""
        name = self.new_name("t")
        self.line(f"{name} = {call.replace('=ID', f'={name!r}')}")
        for parent in parents:
            self.line(f"{parent} >> {name}")
        self._tasks.append(name)
        return name

    def _parents(self, least: int = 0) -> list[str]:
        return self.draw.sample(self._tasks, min(self.draw.randint(least, 2), len(self._tasks)))

    def _rule(self) -> str:
        rules = _WAITING_RULES if self._has_failures else _WAITING_RULES + _RULES_AFTER_SKIPS
        return f"trigger_rule={self.draw.choice(rules)!r}"

    def _probe(self) -> None:
        chosen = self.draw.sample(expressions.ALL, 40)
        params = self.draw.choice(["None", *PARAMS])
        defaults = self.draw.choice(["{}", *_OF_PYTHON["default_args"]])
        with self.block(f"with TaskGroup('group', default_args={defaults})"):
            self.line(f"Probe(task_id='probe', retries=1, params={params}, expressions={chosen!r})")

    def _value(self) -> None:
        value, extra = self.draw.choice(_VALUES), self.draw.choice(_VALUES)
        if self.chance(0.2):
            calls = [
                f"task(task_id=ID, multiple_outputs=True)(give)({{'extra': {extra}}})",
                f"task(task_id=ID)(as_dict)({extra})",
            ]
            name = self._add(self.draw.choice(calls), [])
            self._add(f"task(task_id=ID)(echo)({name}['extra'])", [])
        else:
            self._add(f"task(task_id=ID, {self._rule()})(give)({value}, {extra})", self._parents())

    def _rich_value(self) -> None:
        name, value = self.new_name("rich"), self.draw.choice(_RICH_VALUES)
        self.line(f"task(task_id='from_{name}')(echo)(task(task_id='{name}')(lambda: {value})())")

    def _python(self) -> None:
        named = arguments(self.some(_OF_PYTHON, 0.3))
        self._add(f"PythonOperator(task_id=ID, python_callable=from_context, {named})", self._parents())

    def _shell(self) -> None:
        named = arguments(self.some(_OF_SHELLS, 0.2))
        self._add(f"BashOperator(task_id=ID, bash_command={self.draw.choice(_COMMANDS)!r}, {named})", self._parents())

    def _list(self) -> None:
        choices = _LISTS if self._has_failures else [*_LISTS, "[]"]
        value = self.draw.choice(choices)
        self._lists[self._add(f"task(task_id=ID)(give)(literal({value}))", [])] = value

    def _template(self) -> None:
        template = "{{ " + self.draw.choice(expressions.EVERYWHERE) + " }}" + self.draw.choice(["", "\n", " x"])
        field = self.draw.choice(_FIELDS).format(template=template)
        command = f"cat <<'END'\n{template.strip()}\nEND"
        calls = [
            f"Report(task_id=ID, field={field})",
            f"Report(task_id=ID, field={field})",
            f"BashOperator(task_id=ID, bash_command={command!r})",
            f"task.bash(task_id=ID)(give)({'echo {{ ds }}'!r})",
        ]
        self._add(self.draw.choice(calls), self._parents())

    def _echo(self) -> None:
        a, b = self.draw.choice(self._tasks), self.draw.choice(self._tasks)
        value = self.draw.choice([f"output({a})", f"[output({a}), {{'k': output({b})}}]", "dag.param('mode', 'full')"])
        self._add(f"task(task_id=ID, {self._rule()})(echo)({value})", self._parents())

    def _pull(self) -> None:
        a, b = self.draw.sample(self._tasks, 2)
        pull = self.draw.choice(_PULLS).format(a=a, b=b)
        call = f"lambda ti: show(ti.xcom_pull({pull}))"
        self._add(f"PythonOperator(task_id=ID, trigger_rule='all_done', python_callable={call})", [a, b])

    def _source(self) -> str:
        a, b = self.draw.choices(list(self._lists), k=2)
        derived = [f"{a}.concat({b})"]
        if all(self._lists[name].startswith("[") for name in (a, b)):  # Airflow takes a dict for a list in these.
            derived += [f"{a}.map(show)", f"{a}.zip({b})", f"{a}.zip({b}, fillvalue=0)"]
        return self.draw.choice([a, a, self.draw.choice(_LISTS), self.draw.choice(derived)])

    def _map(self) -> None:
        calls = [
            f"task(task_id=ID)(echo).expand(value={self._source()})",
            f"task(task_id=ID)(echo).partial(other='{{{{ ds }}}}').expand(value={self._source()})",
            f"task(task_id=ID)(echo).expand(value={self._source()}, other=[1, 2])",
            "task(task_id=ID)(echo).expand_kwargs([{'value': '{{ ds }}'}, {'value': 2, 'other': 3}])",
            f"Report.partial(task_id=ID).expand(field={self._source()})",
            f"PythonOperator.partial(task_id=ID, python_callable=from_context).expand(params=[{self.draw.choice(PARAMS)}])",
            "BashOperator.partial(task_id=ID).expand(bash_command=['echo {{ ti.map_index }}', 'echo b'])",
        ]
        self._add(self.draw.choice(calls), [])

    def _mapped_group(self) -> None:
        name = self.new_name("g")
        self.line("@task_group")
        with self.block(f"def {name}(value)"):
            self.line("return task(task_id='second')(echo)(task(task_id='first')(echo)(value))")
        self.line(f"task(task_id='after_{name}')(echo)({name}.expand(value={self._source()}))")

    def _failure(self) -> None:
        kind = self.draw.choice(["ValueError", "AirflowFailException", "AirflowException"])
        tries = self.draw.choice([1, 9])
        self._add(f"task(task_id=ID, retries=1)(fail)({kind}.__name__, {tries})", self._parents())

    def _early(self) -> None:
        name, rule = self.new_name("leaf"), self.draw.choice(_EARLY_RULES)
        self.line(f"[{', '.join(self._parents(1))}] >> EmptyOperator(task_id='{name}', trigger_rule='{rule}')")

    def _skip(self) -> None:
        calls = [
            "task(task_id=ID)(fail)('AirflowSkipException', 9)",
            "BashOperator(task_id=ID, bash_command='exit 99')",
            f"task.short_circuit(task_id=ID)(give)({self.draw.choice(_VALUES)})",
            "ShortCircuitOperator(task_id=ID, python_callable=lambda: 0, ignore_downstream_trigger_rules=False)",
        ]
        self._add(self.draw.choice(calls), self._parents())

    def _branch(self) -> None:
        left, right = self.new_name("left"), self.new_name("right")
        choice = self.draw.choice([repr(left), repr([left, right]), "None", "[]"])
        branch = self._add(f"task.branch(task_id=ID)(give)({choice})", self._parents())
        for child in (left, right):
            self.line(f"{child} = task(task_id='{child}', {self._rule()})(echo)(1)")
            self.line(f"{branch} >> {child}")
            self._tasks.append(child)
        if self.chance(0.3):
            self.line(f"{left} >> {right}")
