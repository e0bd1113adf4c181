"""A task in a pod: its code, its context and its calls all travel over the task API."""

from __future__ import annotations

import io
import os
import shutil
import stat
import traceback
import zipfile
from typing import NoReturn

from medusa_runtime.link import host, output
from medusa_runtime.link.web import TaskAPI
from medusa_runtime.serve import attempt, choice, trial

_PLACE = ".medusa-place"


def _extract(archive: bytes, folder: str) -> str:
    """Give the DAG folder, whose place the archive names if it has import paths beside it."""
    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        for member in files.infolist():
            path = files.extract(member, folder)
            os.chmod(path, 0o555 if (member.external_attr >> 16) & stat.S_IXUSR else 0o444)
        return os.path.join(folder, files.read(_PLACE).decode()) if _PLACE in files.namelist() else folder


def _start_runtime(policy: choice.Policy, major: int) -> bool:
    try:
        choice.start(major if major == policy.real_major() else 0)
        trial.check()
    except Exception as error:
        traceback.print_exc()
        host.call("report", state="failed", message=choice.start_failure(error))
        return False
    return True


def main(url: str, token: str, home: str) -> NoReturn:
    os.environ.pop("PYTHONHASHSEED", None)
    output.capture()
    api = host.transport = TaskAPI(url, token)
    policy = choice.Policy(os.environ.pop("MEDUSA_RUNTIME", "auto"))
    status = 1
    try:
        folder = _extract(host.persist(lambda: api.fetch("code.zip")), os.path.join(home, "dags"))
        facts = host.persist(lambda: api.fetch_json("context"))
        if _start_runtime(policy, facts["airflow_version"]):
            status = attempt.run(folder, facts, policy)
    except (host.TaskAPIError, zipfile.BadZipFile, OSError) as error:
        print(f"The task could not start: {error}")
    output.finish()
    shutil.rmtree(home, ignore_errors=True)
    # A thread that the task left behind must not keep the pod alive.
    os._exit(status)
