"""Subclasses of KJobOperator that write their own scripts. test/cluster runs those for MySQL on real servers."""

import json
import subprocess
import sys

import pytest
from test_definitions import described

from medusa import KJobOperator, MySqlOperator, MySqlSyncOperator, SparkOperator
from medusa.tasks.mysql_client import bind

ODD = "a 'b' \"c\" $(exit 1) `d` \\ %s\n*é"


class Greet(KJobOperator):
    template_fields = (*KJobOperator.template_fields, "name")

    def __init__(self, *, name, conn_id=None, **arguments):
        super().__init__(image="i", **arguments)
        self.name, self.conn_id = name, conn_id

    def write_script(self, script):
        if self.conn_id:
            script.secret("TOKEN", script.connection(self.conn_id).password)
        script.run("printf", "%s|", self.name)
        script.run("cat", stdin=self.name)
        script.run("false")
        script.run("echo", "too far")


def sync(**arguments):
    places = {"source_conn_id": "db", "source_table": "s", "target_conn_id": "db", "target_table": "t"}
    return MySqlSyncOperator(task_id="t", image="i", **{**places, **arguments})


def shell(command, **env):
    return subprocess.run(["/bin/sh", "-c", command["script"]], capture_output=True, text=True, env=env or None)


def test_a_script_is_fixed_at_load_unless_it_needs_the_attempt(dag):
    Greet(task_id="plain", name=ODD)
    Greet(task_id="template", name="{{ ds }}")
    Greet(task_id="connection", name="x", conn_id="absent")
    Greet.partial(task_id="mapped").expand(name=["x"])
    tasks = described(dag)
    assert {task["kind"] for task in tasks.values()} == {"container"}
    assert [name for name, task in tasks.items() if "command" in task] == ["plain"]
    ended = shell(tasks["plain"]["command"])
    assert (ended.returncode, ended.stdout) == (1, f"{ODD}|{ODD}")


def test_passwords_are_only_in_secret_variables(monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_DB", "mysql://me:hunter2@host/shop?ssl_ca=/ca.pem&cursor=dict")
    for task in (MySqlOperator(task_id="t", image="i", conn_id="db", sql="SELECT 1"), sync()):
        command = task.container_command()
        assert set(command.pop("secret_env").values()) == {"hunter2"}
        assert "hunter2" not in json.dumps(command)
        assert "--ssl-ca=/ca.pem" in command["script"] and "have no effect: cursor" in command["script"]


def test_parameters_are_values():
    values = {"a": [1, "it's", None], "b": "\\", "c": b"\0"}
    assert bind("%(a)s %(b)s %(c)s '%d%'", values) == "(1, 'it''s', NULL) _utf8mb4 X'5c' _binary X'00' '%d%'"


@pytest.mark.parametrize(
    "sql", ["'a %(i)s b'", '"a %(i)s"', "`a %(i)s`", "'a'' %(i)s'", r"'a\' %(i)s'", "/*! %(i)s */"]
)
def test_a_parameter_within_quotes_is_refused(sql):
    with pytest.raises(ValueError, match="no quotes around it"):
        bind(f"SELECT {sql}", {"i": 1})


def test_quotes_that_are_closed_or_in_comments_hide_no_parameter():
    sql = "-- it's %(gone)s\n# it's\n/* it's */ SELECT 'a\\'', \"'\", 1--{}, 'b'{}"
    assert bind(sql.format("%(i)s", "%(i)s"), {"i": 1}) == sql.format(1, 1)


def test_only_sql_names_a_template_file(dag, tmp_path):
    (tmp_path / "q.sql").write_text("SELECT {{ n }}")
    dag.template_searchpath = [tmp_path]
    values = {"p": "q.sql", "q": "{{ n }}.sql"}
    for task, field in (
        (MySqlOperator(task_id="m", image="i", conn_id="db", sql="q.sql", parameters=values), "parameters"),
        (SparkOperator(task_id="s", image="i", sql=["q.sql"], conf=values), "conf"),
        (sync(parameters=values), "parameters"),
    ):
        task.render_template_fields({"n": 1})
        assert getattr(task, field) == {"p": "q.sql", "q": "1.sql"}
    assert (dag.get_task("m").sql, dag.get_task("s").sql) == ("SELECT 1", ["SELECT 1"])


def test_spark_gets_its_words_as_they_were_given(dag, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("spark-sql", "spark-submit"):
        program = tmp_path / "bin" / name
        program.write_text(f"#!{sys.executable}\nimport json, sys; print(json.dumps(sys.argv[1:]))")
        program.chmod(0o755)
    SparkOperator(task_id="j", image="i", jar="a.jar", main_class="M", arguments=[ODD, 1, "q.sql"], conf={"x": True})
    SparkOperator(task_id="s", image="i", sql="SELECT 1", master="local[2]")
    words = {name: shell(task["command"], SPARK_HOME=str(tmp_path)).stdout for name, task in described(dag).items()}
    assert {name: json.loads(text) for name, text in words.items()} == {
        "j": ["--class", "M", "--conf", "spark.app.name=d.j", "--conf", "x=true", "a.jar", ODD, "1", "q.sql"],
        "s": ["--master", "local[2]", "--conf", "spark.app.name=d.s", "-f", "/dev/stdin"],
    }


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: KJobOperator(task_id="t", image="i"), "missing the keyword argument 'script'"),
        (lambda: Greet(task_id="t", name="x", script="true"), "writes its own script"),
        (lambda: Greet(task_id="t", name=None), "must be text or a number"),
        (lambda: MySqlOperator(task_id="t", image="i", conn_id="db", sql=[]), "sql must be a statement"),
        (lambda: sync(mode="upsert"), "mode must be one of"),
        (lambda: sync(overwrite_where="true"), "needs mode='overwrite'"),
        (lambda: sync(mode="overwrite", overwrite_where=" "), "overwrite_where must be a condition"),
        (lambda: sync(columns="a, b"), "columns must be a list"),
        (lambda: sync(target_table="shop."), "cannot be the name"),
        (lambda: sync(where="a = %(a)s", parameters={}), "parameters has no 'a'"),
        (lambda: sync(where="a = '%(a)s'", parameters={"a": 1}), "no quotes around it"),
        (lambda: SparkOperator(task_id="t", image="i"), "either sql or jar"),
        (lambda: SparkOperator(task_id="t", image="i", sql="x", arguments=[1]), "go with jar"),
        (lambda: SparkOperator(task_id="t", image="i", jar="a.jar", arguments="a b"), "must be a list"),
    ],
)
def test_mistakes_show_when_the_file_loads(dag, make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()
        described(dag)
