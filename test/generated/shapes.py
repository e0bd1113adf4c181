"""Writes a file that is only loaded: arguments, groups, edges, labels, setups and teardowns."""

from __future__ import annotations

from writer import DATES, PARAMS, SCHEDULES, Writer, arguments

_OF_TASKS = {
    "retries": ["0", "2", "'3'"],
    "retry_delay": ["timedelta(minutes=1)", "30"],
    "retry_exponential_backoff": ["True", "False"],
    "max_retry_delay": ["timedelta(hours=1)", "600"],
    "execution_timeout": ["None", "timedelta(seconds=90)"],
    "owner": ["'sales'", "'ops'"],
    "email": ["'a@example.com'", "['a@example.com', 'b@example.com']"],
    "email_on_retry": ["False"],
    "queue": ["'large'"],
    "pool": ["'small'", "None"],
    "pool_slots": ["2"],
    "priority_weight": ["5", "-1"],
    "weight_rule": ["'upstream'", "'absolute'"],
    "depends_on_past": ["True"],
    "wait_for_downstream": ["True"],
    "max_active_tis_per_dag": ["3"],
    "start_date": DATES,
    "end_date": ["datetime(2030, 1, 1)"],
    "on_failure_callback": ["show", "[show, show]", "None"],
    "do_xcom_push": ["False"],
    "params": PARAMS,
    "doc_md": ["'About it'"],
    "outlets": ["[Asset('s3://lake/out/')]"],
}
_OF_DAGS = {
    "end_date": ["datetime(2029, 6, 1)"],
    "catchup": ["True", "False"],
    "max_active_runs": ["1"],
    "max_active_tasks": ["4"],
    "dagrun_timeout": ["timedelta(hours=2)"],
    "params": PARAMS,
    "tags": ["['b', 'a']"],
    "description": ["'What it does'"],
    "is_paused_upon_creation": ["False"],
    "on_success_callback": ["show"],
}
_ASSIGNED_TO_DAGS = {
    "schedule": ["'0 9 * * *'"],
    "schedule_interval": ["'0 9 * * *'"],
    "timetable": ["CronTriggerTimetable('0 9 * * *', timezone='UTC')"],
    "timezone": ["pendulum.timezone('Asia/Tokyo')"],
    "catchup": ["False"],
    "start_date": DATES[2:],
    "max_active_runs": ["2"],
    "default_args": ["{'retries': 7}"],
    "tags": ["['late']"],
}
_ASSIGNED_TO_TASKS = {"retries": ["9"], "pool": ["'late'"], "trigger_rule": ["'all_done'"], "doc": ["'Late'"]}
_RULES = ["'all_done'", "'none_failed'", "'one_success'", "TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS"]
_TASKS = [
    "EmptyOperator(task_id='{id}', {more})",
    "EmptyOperator(task_id='{id}', {more})",
    "BashOperator(task_id='{id}', bash_command='echo {{{{ ds }}}}', {more})",
    "BashOperator(task_id='{id}', bash_command='echo plain', env={{'A': 'b'}}, append_env=True, {more})",
    "PythonOperator(task_id='{id}', python_callable=show, {more})",
    "task({more})(echo)(1)",
    "task(task_id='same', {more})(echo)(2)",
    "echo_task.override(task_id='{id}', {more})(3)",
    "TimeDeltaSensor(task_id='{id}', delta=timedelta(minutes=5), {more})",
]
_MAPPED_TASKS = [
    "BashOperator.partial(task_id='{id}', {more}).expand(bash_command=['true', 'false'])",
    "task({more})(echo).expand(value=[1, 2, 3])",
    "task({more})(echo).expand_kwargs([{{'value': 1}}])",
]
_EDGES = [
    "{a} >> {b}",
    "{a} >> {b}",
    "{b} << {a}",
    "{a} >> [{b}, {c}]",
    "[{a}, {b}] >> {c}",
    "{a} >> {b} >> {c}",
    "{c} << [{a}, {b}]",
    "{a} >> Label('x') >> {b}",
    "{b} << Label('x') << {a}",
    "{a} >> Label('x') >> [{b}, {c}]",
    "[{a}, {b}] >> Label('x') >> {c}",
    "{a}.set_downstream({b}, Label('x'))",
    "chain({a}, [{b}, {c}])",
    "chain({a}, Label('x'), {b}, {c})",
    "chain([{a}, {b}], {c})",
    "chain_linear({a}, [{b}], {c})",
    "cross_downstream([{a}], [{b}, {c}])",
]


class ShapeFile(Writer):
    def write(self) -> None:
        # Each task and group, with the groups that hold it. An edge leads to a later one, so most files have no cycle.
        self._nodes: dict[str, tuple[str, ...]] = {}
        self._tasks: list[str] = []
        named = {"schedule": self.draw.choice(SCHEDULES), **self.some(_OF_DAGS, 0.2)}
        defaults = self.some(_OF_TASKS, 0.1)
        place_of_start = named if self.chance(0.7) else defaults
        place_of_start["start_date"] = self.draw.choice(DATES)
        named["default_args"] = f"dict({arguments(defaults)})"
        with self.block(f"with DAG('{self.name}', {arguments(named)}) as dag"):
            for name, value in self.some(_ASSIGNED_TO_DAGS, 0.04).items():
                self.line(f"dag.{name} = {value}")
            self._body((), self.draw.randint(3, 6))
            self._edges(self.draw.randint(1, 5))

    def _body(self, groups: tuple[str, ...], size: int) -> None:
        for _ in range(size):
            roll = self.draw.random()
            if roll < 0.25 and len(groups) < 3:
                self._group(groups)
            elif roll < 0.35:
                self._setup(groups)
            else:
                self._task(groups)
            self._edges(self.draw.choice([0, 0, 1]))

    def _task(self, groups: tuple[str, ...], may_be_special: bool = True) -> str:
        name = self.new_name("t")
        named = self.some(_OF_TASKS, 0.04)
        if may_be_special and self.chance(0.1):
            named["trigger_rule"] = self.draw.choice(_RULES)
        if self.chance(0.1):
            named["default_args"] = f"dict({arguments(self.some(_OF_TASKS, 0.1))})"
        may_map = may_be_special and not any(group.startswith("mapped") for group in groups)
        pattern = self.draw.choice(_MAPPED_TASKS if may_map and self.chance(0.15) else _TASKS)
        if self._tasks and self.chance(0.1):
            pattern = f"task({{more}})(echo)([output({self.draw.choice(self._tasks)})])"
        self.line(f"{name} = {pattern.format(id=name, more=arguments(named))}")
        for attribute, value in self.some(_ASSIGNED_TO_TASKS, 0.02).items():
            self.line(f"operator({name}).{attribute} = {value}")
        self._nodes[name] = groups
        self._tasks.append(name)
        return name

    def _group(self, groups: tuple[str, ...]) -> None:
        is_mapped = self.chance(0.15) and not any(group.startswith("mapped") for group in groups)
        name = self.new_name("mapped" if is_mapped else "g")
        named = self.some({"prefix_group_id": ["False"], "tooltip": ["'Tip'"]}, 0.15)
        if self.chance(0.3):
            named["default_args"] = f"dict({arguments(self.some(_OF_TASKS, 0.1))})"
        size = self.draw.choice([0, 1, 2, 2, 3, 3])
        if is_mapped or self.chance(0.25):
            self._decorated_group(name, (*groups, name), named, size)
        else:
            with self.block(f"with TaskGroup('{name}', {arguments(named)}) as {name}"):
                self._body((*groups, name), size)
        self._nodes[name] = groups

    def _decorated_group(self, name: str, groups: tuple[str, ...], named: dict[str, str], size: int) -> None:
        outside = dict(self._nodes), list(self._tasks)
        self.line(f"@task_group({arguments(named)})")
        with self.block(f"def make_{name}(value)"):
            self._body(groups, size)
        self._nodes, self._tasks = outside  # The function's names are its own.
        if name.startswith("mapped"):
            self.line(f"{name} = make_{name}.expand(value=[1, 2])")
            return
        for _ in range(self.draw.choice([1, 1, 2])):
            self.line(f"{name} = make_{name}(1)")

    def _setup(self, groups: tuple[str, ...]) -> None:
        first, last = self.new_name("up"), self.new_name("down")
        self.line(f"{first}, {last} = EmptyOperator(task_id='{first}'), EmptyOperator(task_id='{last}')")
        self._nodes[first] = groups
        headers = [
            f"with {last}.as_teardown(setups={first})",
            f"with {first}.as_setup() >> {last}.as_teardown()",
            f"with {last}.as_teardown() << {first}.as_setup()",
        ]
        if self.chance(0.5):
            work = self._task(groups, may_be_special=False)
            option = self.draw.choice(["", ", on_failure_fail_dagrun=True"])
            self.line(f"{first} >> {work} >> {last}.as_teardown(setups={first}{option})")
        else:
            with self.block(self.draw.choice(headers)):
                for _ in range(self.draw.randint(1, 3)):
                    self._setup(groups) if self.chance(0.15) else self._task(groups, may_be_special=False)
                    self._edges(self.draw.choice([0, 0, 1]))
        self._nodes[last] = groups

    def _edges(self, count: int) -> None:
        names = list(self._nodes)
        for _ in range(count if len(names) > 2 else 0):
            a, b, c = sorted(self.draw.sample(names, 3), key=names.index)
            holds_another = any(outer in self._nodes[inner] for outer in (a, b, c) for inner in (a, b, c))
            if not holds_another:
                self.line(self.draw.choice(_EDGES).format(a=a, b=b, c=c))
