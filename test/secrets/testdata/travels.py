"""Reads every planted secret, and passes it along each road. Whoever gets the secrets writes them to $SCRATCH."""

import base64
import html
import json
import logging
import os
import subprocess
from datetime import datetime
from urllib.parse import quote, quote_plus, unquote, urlsplit

from airflow import DAG
from airflow.datasets import Dataset
from airflow.decorators import task
from airflow.hooks.base import BaseHook
from airflow.models import Variable
from airflow.models.param import Param
from airflow.operators.bash import BashOperator
from airflow.operators.trigger_dagrun import TriggerDagRunOperator

try:
    from airflow.sdk.log import mask_secret
except ImportError:
    from airflow.utils.log.secrets_masker import mask_secret

DATA = Dataset("file:///data")


def scratch(name):
    return os.path.join(os.environ["SCRATCH"], name)


def fetch(place, conf):
    kind, name, key = place["kind"], place["name"], place["key"]
    if kind == "variable":
        return Variable.get(name)
    if kind == "field":
        return Variable.get(name, deserialize_json=True)["hosts"][0][key]
    if kind == "list":
        return Variable.get(name, deserialize_json=True)[1]
    if kind == "uri":
        return unquote(urlsplit(Variable.get(name)).password)
    if kind == "xml":
        return html.unescape(Variable.get(name)[len("<db><password>") : -len("</password></db>")])
    if kind == "param":
        return conf[name]
    if kind == "flag":
        return conf[name][1]
    if kind == "password":
        return BaseHook.get_connection(name).password
    if kind == "extra":
        return BaseHook.get_connection(name).extra_dejson[key]
    if kind == "host":
        return unquote(urlsplit(BaseHook.get_connection(name).host).password)
    if kind == "conf":
        return conf[name][key]
    with open(scratch(name)) as file:
        value = file.read()
    mask_secret(value)
    return value


def spill(values, proof):
    with open(scratch(proof), "w") as file:
        json.dump([str(value) for value in values], file)
    logging.info("all: %s", values)
    for value in map(str, values):
        print(value, repr(value), json.dumps(value), quote(value), quote_plus(value), value.encode())
        print({"body": json.dumps({"p": value})}, repr(Exception(repr(value))), ascii(value))
        print(base64.b64encode(b"user:" + value.encode()).decode())
        for line in value.splitlines():
            print("line:", line)
    subprocess.run(["cat", scratch(proof)], check=True)
    print("\nspilt")


PARAMS = {name: Param("", type="string", format="password") for name in ("login0", "login1")}

with DAG("parent", schedule=None, params=PARAMS, doc_md="Uses " + Variable.get("doc_token")):

    @task(outlets=[DATA])
    def read(dag_run=None, outlet_events=None):
        with open(scratch("places")) as file:
            values = [fetch(place, dag_run.conf) for place in json.load(file)]
        spill(values, "read")
        Variable.set("copied", values, serialize_json=True)
        outlet_events[DATA].extra = {"rows": values}
        return values

    @task
    def use(values):
        spill(values, "use")

    @task(email=["team@example.com"], email_on_failure=True)
    def fail(values):
        raise ValueError(" ".join(map(str, values)))

    @task
    def few(values):
        return values[:2]

    @task(map_index_template="{{ task.op_kwargs['value'] }}")
    def each(value):
        print(value)

    @task
    def log_in():
        with open(scratch("issued")) as file:
            return {"session": {"access_token": file.read()}, "tokenizer": "bert-base-1", "secret_name": "prod/db/1"}

    @task
    def call(answer):
        print(answer["session"]["access_token"])
        print("plain:", answer["tokenizer"], answer["secret_name"])

    call(log_in())
    values = read()
    use(values)
    fail(values)
    each.expand(value=few(values))
    as_json = "{{ ti.xcom_pull(task_ids='read') | map('string') | list | tojson }}"
    command = 'printf "%s\\n" "$ROWS" | tee "$SCRATCH/shell"'
    shell = BashOperator(task_id="shell", bash_command=command, env={"ROWS": as_json}, append_env=True)
    values >> shell

    @task
    def after_shell(line):
        spill(json.loads(line), "after_shell")

    after_shell(shell.output)
    values >> TriggerDagRunOperator(task_id="trigger", trigger_dag_id="child", conf={"rows": "rows " + as_json})

with DAG("child", schedule=None, is_paused_upon_creation=False):

    @task
    def from_conf(dag_run=None):
        spill(json.loads(dag_run.conf["rows"][len("rows ") :]), "child")

    from_conf()

with DAG("consumer", schedule=[DATA], is_paused_upon_creation=False, start_date=datetime(2024, 1, 1)):

    @task(inlets=[DATA])
    def from_event(inlet_events=None):
        spill(inlet_events[DATA][-1].extra["rows"], "consumer")

    @task
    def from_variable():
        spill(Variable.get("copied", deserialize_json=True), "variable")

    from_event()
    from_variable()
