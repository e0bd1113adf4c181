"""A task in a pod: its code, its context and its calls all travel over the task API."""

from __future__ import annotations

import http.client
import io
import json
import os
import shutil
import stat
import urllib.error
import urllib.request
import zipfile
from typing import Any, NoReturn

from airflow.core import host
from medusa.runtime import output, task
from medusa.runtime.channel import encode
from medusa.runtime.child import prepare_for_task

_PLACE = ".medusa-place"
_REQUEST_SECONDS = 60
# What the server takes, which holds the largest mail in base64.
_LARGEST_CALL = 8 << 20


class TaskAPI(host.Transport):
    def __init__(self, url: str, token: str) -> None:
        self._url = url
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        # An image's proxy is for the world outside, and must not see the token.
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def fetch(self, path: str, body: bytes | None = None) -> bytes:
        request = urllib.request.Request(self._url + path, body, self._headers)
        try:
            with self._opener.open(request, timeout=_REQUEST_SECONDS) as response:
                return bytes(response.read())
        except urllib.error.HTTPError as error:
            if 400 <= error.code < 500:
                raise host.TaskAPIError(_detail(error)) from None
            raise host.Unavailable(error) from None
        except (OSError, http.client.HTTPException) as error:
            raise host.Unavailable(error) from None

    def fetch_json(self, path: str, body: bytes | None = None) -> Any:
        try:
            return json.loads(self.fetch(path, body))
        except ValueError:
            raise host.Unavailable("its answer is not JSON") from None

    def call(self, method: str, params: dict[str, Any]) -> Any:
        body = encode(params)
        # The server would cut such a request off, which looks like an outage.
        if len(body) > _LARGEST_CALL:
            advice = "store the data elsewhere and pass its address"
            raise host.TaskAPIError(f"{method} was given {len(body)} bytes and the limit is 8 MiB; {advice}")
        return self.fetch_json(f"call/{method}", body)


def _detail(error: urllib.error.HTTPError) -> str:
    try:
        return str(json.load(error)["detail"])
    except (OSError, ValueError, KeyError, TypeError):
        return str(error)


def _extract(archive: bytes, folder: str) -> str:
    """Give the DAG folder, whose place the archive names if it has import paths beside it."""
    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        for member in files.infolist():
            path = files.extract(member, folder)
            os.chmod(path, 0o555 if (member.external_attr >> 16) & stat.S_IXUSR else 0o444)
        return os.path.join(folder, files.read(_PLACE).decode()) if _PLACE in files.namelist() else folder


def main(url: str, token: str, home: str) -> NoReturn:
    os.environ.pop("PYTHONHASHSEED", None)
    output.capture()
    api = host.transport = TaskAPI(url, token)
    status = 1
    prepare_for_task()
    try:
        folder = _extract(host.persist(lambda: api.fetch("code.zip")), os.path.join(home, "dags"))
        status = task.run(folder, host.persist(lambda: api.fetch_json("context")))
    except (host.TaskAPIError, zipfile.BadZipFile, OSError) as error:
        print(f"The task could not start: {error}")
    output.finish()
    shutil.rmtree(home, ignore_errors=True)
    # A thread that the task left behind must not keep the pod alive.
    os._exit(status)
