"""Tasks that call a function in another interpreter on the same machine."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import importlib
import inspect
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from airflow.basics.exceptions import AirflowException, AirflowSkipException
from airflow.builtin.branch import BranchMixIn
from airflow.builtin.python import PythonOperator
from airflow.execution.context import determine_kwargs
from airflow.services import setting_defaults
from airflow.services.hook import BaseHook

from medusa_runtime.files import edition
from medusa_runtime.link import host
from medusa_runtime.pods import functions
from medusa_runtime.pods.shell import exit_codes, text_environment

_SERIALIZERS = ("pickle", "cloudpickle", "dill")


def _run(words: Sequence[Any], **options: Any) -> int:
    """Print a program's output, and give its exit status."""
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options) as process:
        try:
            for line in process.stdout or ():
                print(line.decode(errors="backslashreplace").rstrip("\r\n"))
        except BaseException:
            process.kill()
            raise
    return process.returncode


def _relay(end: socket.socket) -> None:
    """Answer the other interpreter's calls for Variables and Connections."""
    with end, end.makefile("rw", encoding="utf-8") as line, contextlib.suppress(OSError):
        for method, params in map(json.loads, iter(line.readline, "")):
            try:
                answer = [host.call(method, **params), None]
            except host.TaskAPIError as error:
                answer = [None, str(error)]
            print(json.dumps(answer), file=line, flush=True)


class _OtherPython(PythonOperator):
    def __init__(
        self,
        *,
        serializer: str | None = None,
        use_dill: bool = False,
        string_args: Any = None,
        expect_airflow: bool = True,
        skip_on_exit_code: Any = None,
        env_vars: Mapping[str, str] | None = None,
        inherit_env: bool = True,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        functions.check(self.python_callable)
        self.serializer = serializer or ("dill" if use_dill else "pickle")
        if self.serializer not in _SERIALIZERS:
            raise AirflowException(f"serializer must be one of {', '.join(_SERIALIZERS)}, not {serializer!r}")
        self.string_args = string_args or []
        self.expect_airflow = expect_airflow
        self.skip_on_exit_code = skip_on_exit_code
        self.env_vars = env_vars
        self.inherit_env = inherit_env

    def interpreter(self, scratch: Path) -> str:
        raise NotImplementedError

    def determine_kwargs(self, context: Mapping[str, Any]) -> Mapping[str, Any]:
        values = {**functions.portable(context, self.python_callable), **self.op_kwargs}
        return determine_kwargs(self.python_callable, self.op_args, values)

    def execute_callable(self) -> Any:
        from medusa_runtime.pods import guest

        ours, theirs = socket.socketpair()
        threading.Thread(target=_relay, args=(ours,), daemon=True).start()
        with theirs, tempfile.TemporaryDirectory(prefix="medusa-") as folder:
            scratch = Path(folder)
            python = self.interpreter(scratch)
            call = scratch / "call"
            result = scratch / "result"
            call.write_bytes(self._packed(theirs.fileno()))
            # Beside its own file, the program would find our modules in place of libraries of the same name.
            (scratch / "call.py").write_text(inspect.getsource(guest), encoding="utf-8")
            env = {**(os.environ if self.inherit_env else {}), **text_environment(self.env_vars)}
            status = _run([python, scratch / "call.py", call, result], env=env, pass_fds=[theirs.fileno()])
            if status in exit_codes(self.skip_on_exit_code):
                raise AirflowSkipException(f"the function asked to skip, with exit code {status}")
            if status != 0:
                summary = result.with_suffix(".error")
                reason = summary.read_text(encoding="utf-8") if summary.exists() else f"exit code {status}"
                raise AirflowException(f"the function failed in {python}: {reason}")
            return importlib.import_module(self.serializer).loads(result.read_bytes()) if result.exists() else None

    def _packed(self, descriptor: int) -> bytes:
        top = setting_defaults.defaults["core", "dags_folder"]
        library = str(Path(__file__).parents[3])
        return functions.pack(
            self.python_callable,
            self.op_args,
            self.op_kwargs,
            self.serializer,
            string_args=[str(word) for word in self.string_args],
            path=[entry for entry in sys.path if entry.startswith(top)],
            airflow=self.expect_airflow and (library, edition.major(), descriptor),
        )


class ExternalPythonOperator(_OtherPython):
    template_fields: Sequence[str] = ("python", *PythonOperator.template_fields)

    def __init__(self, *, python: Any, expect_pendulum: bool = False, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.python = python
        self.expect_pendulum = expect_pendulum

    def interpreter(self, scratch: Path) -> str:
        if not (found := shutil.which(self.python)):
            raise AirflowException(f"there is no Python at {self.python} where this task runs")
        return str(found)


class PythonVirtualenvOperator(_OtherPython):
    template_fields: Sequence[str] = ("requirements", "index_urls", "venv_cache_path", *PythonOperator.template_fields)
    template_ext: Sequence[str] = (".txt",)

    def __init__(
        self,
        *,
        requirements: Any = None,
        python_version: Any = None,
        system_site_packages: bool = True,
        pip_install_options: Sequence[str] | None = None,
        index_urls: Any = None,
        index_urls_from_connection_ids: Any = None,
        venv_cache_path: Any = None,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.requirements = _listed(requirements or [])
        self.python_version = python_version
        self.system_site_packages = system_site_packages
        self.pip_install_options = pip_install_options or []
        self.index_urls = _listed(index_urls)
        self.index_urls_from_connection_ids = _listed(index_urls_from_connection_ids or [])
        self.venv_cache_path = venv_cache_path

    def interpreter(self, scratch: Path) -> str:
        python = shutil.which(f"python{self.python_version}") if self.python_version else sys.executable
        if not python:
            raise AirflowException(f"python_version needs a python{self.python_version} where this task runs")
        wanted = [*map(str, self.requirements), *([] if self.serializer == "pickle" else [self.serializer])]
        options = [*self._index_options(), *self.pip_install_options]
        recipe = json.dumps([python, sorted(wanted), options, self.system_site_packages])
        home = Path(self.venv_cache_path or scratch, f"venv-{hashlib.sha256(recipe.encode()).hexdigest()[:16]}")
        with _building(home) as needed:
            if needed:
                flags = ["--system-site-packages"] * self.system_site_packages + ["--without-pip"] * (not wanted)
                if _run([python, "-m", "venv", "--clear", *flags, home]) != 0:
                    raise AirflowException(f"{python} could not make a virtual environment; the log says why")
                (listing := home / "requirements.txt").write_text("\n".join(wanted), encoding="utf-8")
                if wanted and _run([home / "bin/python", "-m", "pip", "install", *options, "-r", listing]) != 0:
                    raise AirflowException("pip could not install the requirements; the log says why")
        return str(home / "bin/python")

    def _index_options(self) -> list[str]:
        urls = [*(self.index_urls or []), *map(_index_url, self.index_urls_from_connection_ids)]
        if not urls:
            return [] if self.index_urls is None else ["--no-index"]
        return [f"--index-url={urls[0]}", *(f"--extra-index-url={url}" for url in urls[1:])]


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else list(value) if isinstance(value, (tuple, set)) else value


def _index_url(conn_id: str) -> str:
    connection = BaseHook.get_connection(conn_id)
    url = urlsplit(connection.host or "")
    login = (
        f"{quote(connection.login, safe='')}:{quote(connection.password or '', safe='')}@" if connection.login else ""
    )
    return url._replace(netloc=login + url.netloc).geturl()


@contextlib.contextmanager
def _building(home: Path) -> Iterator[bool]:
    """Let one task at a time build an environment, and say whether that is still to be done."""
    home.parent.mkdir(parents=True, exist_ok=True)
    with open(home.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield not (home / "complete").exists()
        (home / "complete").touch()


class BranchExternalPythonOperator(ExternalPythonOperator, BranchMixIn):
    def execute(self, context: Any) -> Any:
        return self.do_branch(context, super().execute(context))


class BranchPythonVirtualenvOperator(PythonVirtualenvOperator, BranchMixIn):
    def execute(self, context: Any) -> Any:
        return self.do_branch(context, super().execute(context))


def is_venv_installed() -> bool:
    return True
