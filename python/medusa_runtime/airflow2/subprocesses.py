"""Gives the subprocesses of a task its Variables and Connections, and keeps them from the team's Airflow database."""

from __future__ import annotations

import contextlib
import functools
import hmac
import inspect
import json
import os
import signal
import socket
import subprocess
import threading
from collections.abc import Mapping
from typing import Any

from airflow import configuration
from airflow.secrets.environment_variables import EnvironmentVariablesBackend
from airflow.secrets.metastore import MetastoreBackend

from medusa_runtime.airflow2 import guest
from medusa_runtime.link import host, masking, relay

_LIBRARY = os.path.dirname(os.path.dirname(os.path.dirname(guest.__file__)))
_LONGEST_QUESTION = 1 << 16
_CONNECTION_FIELDS = ("conn_type", "description", "host", "login", "password", "schema", "port", "extra")
_POPEN = inspect.signature(subprocess.Popen.__init__)


def cover() -> None:
    """Add to the environment of each subprocess, also of one that is given an environment of its own."""
    start, system = subprocess.Popen.__init__, os.system

    @functools.wraps(start)
    def start_covered(*arguments: Any, **options: Any) -> None:
        call = _POPEN.bind(*arguments, **options)
        command, given = call.arguments["args"], call.arguments.get("env")
        if given is not None:
            variables = {os.fsdecode(name): given[name] for name in given}
            call.arguments["env"] = {**variables, **_additions(variables)}
        elif not (isinstance(command, list) and relay.__file__ in command):
            _export()
        start(*call.args, **call.kwargs)

    @functools.wraps(system)
    def system_covered(command: Any) -> int:
        _export()
        return system(command)

    subprocess.Popen.__init__, os.system = start_covered, system_covered  # type: ignore[method-assign]


def _export() -> None:
    """Leave os.environ as it is, since this process reads its own settings there."""
    for name, value in _additions(os.environ).items():
        os.putenv(name, value)


def _additions(variables: Mapping[str, Any]) -> dict[str, str]:
    paths = filter(None, [os.fsdecode(variables.get("PYTHONPATH", "")), _LIBRARY])
    return {
        **guest.NO_DATABASE,
        **guest.NO_CONNECTION,
        "AIRFLOW__SECRETS__BACKEND": f"{guest.__name__}.{guest.Backend.__name__}",
        "PYTHONPATH": os.pathsep.join(paths),
        guest.ADDRESS_VARIABLE: _address(),
    }


@functools.cache
def _address() -> str:
    listener, token = socket.create_server(("127.0.0.1", 0)), os.urandom(16).hex()
    threading.Thread(target=_accept, args=(listener, token), daemon=True).start()
    return f"{listener.getsockname()[1]} {token}"


def _accept(listener: socket.socket, token: str) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # They are for the task's own thread.
    while True:
        threading.Thread(target=_serve, args=(listener.accept()[0], token), daemon=True).start()


def _serve(line: socket.socket, token: str) -> None:
    with contextlib.suppress(OSError, TypeError, ValueError), line, line.makefile("rb") as questions:
        shown, *question = json.loads(questions.readline(_LONGEST_QUESTION))
        if not hmac.compare_digest(shown, token):
            return
        try:
            answer = {"text": _look_up(*question)}
        except (Exception, host.TaskAPIError) as error:
            answer = {"error": str(error)}
        line.sendall(json.dumps(answer).encode() + b"\n")


def _look_up(kind: str, key: str, is_in_environment: bool) -> Any:
    """Keep Airflow's order: the site's backend, the subprocess's own environment, and then Medusa."""
    backends = [
        backend
        for backend in configuration.ensure_secrets_loaded()
        if type(backend) is not EnvironmentVariablesBackend
        and not (is_in_environment and type(backend) is MetastoreBackend)
    ]
    answers = (getattr(backend, f"get_{kind}")(key) for backend in backends)
    found = next((answer for answer in answers if answer is not None), None)
    if kind == "connection" and found:
        found.extra_dejson  # noqa: B018 - Reading it masks the secrets in it.
        return json.dumps({name: getattr(found, name) for name in _CONNECTION_FIELDS})
    if kind == "variable":
        masking.mask_secret(found, key)
    return found
