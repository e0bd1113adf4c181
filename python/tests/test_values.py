import pytest
from airflow.configuration import AirflowConfigException, conf
from airflow.exceptions import ParamValidationError
from airflow.models import Connection, Param, Variable
from airflow.operators.bash import BashOperator
from jinja2 import Environment

from medusa_runtime.link import host


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "integer"}, 1.0, True),
        ({"type": ["null", "string"]}, None, 1),
        ({"enum": [1, 2]}, 1, True),
        ({"exclusiveMaximum": 5}, 4.9, 5),
        ({"multipleOf": 2}, 4, 3),
        ({"pattern": "^a", "maxLength": 2}, "ab", "abc"),
        ({"format": "date"}, "2024-02-29", "2023-02-29"),
        ({"format": "date-time"}, "2024-01-01T00:00:00.5Z", "2024-01-01T00:00:00"),
        ({"items": {"type": "string"}, "minItems": 1}, ["a"], ["a", 1]),
        ({"required": ["a"], "additionalProperties": False, "properties": {"a": {}}}, {"a": 1}, {"a": 1, "b": 2}),
        ({"oneOf": [{"minimum": 5}, {"multipleOf": 2}]}, 7, 6),
    ],
)
def test_params_follow_their_schema(schema, good, bad):
    assert Param(**schema).resolve(good) == good
    with pytest.raises(ParamValidationError):
        Param(good, **schema).resolve(bad)


@pytest.mark.parametrize(
    "uri",
    [
        "postgres://etl%40corp:p%2Fw@db:5432/sales?sslmode=require",
        "google-cloud-platform:///?project=p",
        "spark://k8s://cluster:443",
        "mysql://%2FVar%2Fsocket/db",
        "http://api/?__extra__=%7B%22retries%22%3A+2%7D",
    ],
)
def test_a_connection_survives_both_of_its_spellings(uri):
    assert Connection.from_json(Connection("c", uri=uri).as_json()).get_uri() == uri


def test_a_malformed_connection_does_not_show_its_password(monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_DB", "postgres://user:hunter2/@db")
    with pytest.raises(host.TaskAPIError, match="percent-encode") as caught:
        Connection.get("db")
    assert "hunter2" not in str(caught.value)


def test_settings_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("AIRFLOW__TEAM__SIZE", "3")
    assert (conf.getint("team", "size"), conf["team"]) == (3, {"size": "3"})
    assert conf.get("team", "absent", fallback=None) is None
    with pytest.raises(AirflowConfigException, match="AIRFLOW__TEAM__ABSENT"):
        conf.get("team", "absent")


@pytest.mark.parametrize("text", ["", "\n", "a\n\n", "a\r\nb\r", "a\x0bb\u2028", "}} %} { {"])
def test_text_without_templates_comes_out_as_jinja_would_give_it(dag, text):
    operator = BashOperator(task_id="t", bash_command=text)
    assert operator.render_template(text, {}) == Environment().from_string(text).render()


def test_a_long_outage_is_never_a_missing_variable_and_ends_every_later_call(monkeypatch):
    class Down(host.Transport):
        def call(self, method, params):
            raise host.Unavailable("refused")

    monkeypatch.setattr(host, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(host, "transport", Down())
    with pytest.raises(host.TaskAPIError, match="refused"):
        Variable.get("key", "default")
    monkeypatch.setattr(host, "transport", host.Transport())
    with pytest.raises(host.TaskAPIError, match="refused"):
        Variable.get("key", "default")
