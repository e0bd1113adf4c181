"""The migration report's stand-ins. They change the whole process, so each test has its own."""

import os
import subprocess
import sys

PROGRAM = """
from airflow.configuration import conf
from airflow.models import Connection, Variable
from medusa_runtime.link import host
from medusa_runtime.report import assumed

hidden, call = [], host.transport.call
host.transport.call = lambda method, params: hidden.append(params["value"]) if method == "hide" else call(method, params)
assumed.enable([], ["/dags"])
Connection("assumed", password=Variable.get("db_password"))
Connection("given", password="hunter2")
print(hidden)
print(Variable.get("absent", "default"), Variable.get("absent", None), conf.get("team", "name"))
print(Connection.get_connection_from_secrets("db").host, Connection.get("db").extra_dejson["region"])
"""


def test_what_is_missing_is_assumed_and_not_masked():
    env = {"PYTHONPATH": os.pathsep.join(sys.path)}
    ended = subprocess.run([sys.executable, "-B", "-c", PROGRAM], env=env, capture_output=True, text=True)
    assert ended.stdout.splitlines() == [
        "['hunter2']",
        "default None AIRFLOW__TEAM__NAME",
        "db_host db_extra_region",
    ], ended.stderr
