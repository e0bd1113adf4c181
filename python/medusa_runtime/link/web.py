"""A pod's line to Medusa: the task API over HTTP."""

from __future__ import annotations

import contextlib
import http.client
import json
import threading
import urllib.parse
from collections.abc import Callable
from typing import Any

from medusa_runtime.link import host
from medusa_runtime.link.channel import encode

_REQUEST_SECONDS = 60
# What the server takes, which holds the largest mail in base64.
_LARGEST_CALL = 8 << 20
_SPELLINGS = "call/spellings"


class TaskAPI(host.Transport):
    def __init__(self, url: str, token: str, hide: Callable[[list[str]], None]) -> None:
        """`hide` gets the spellings of each secret before the task gets the answer that holds it."""
        self._hide = hide
        self._known_secrets = 0
        self._learning = threading.RLock()
        self._address = urllib.parse.urlsplit(url)
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def _exchange(self, path: str, body: bytes | None) -> tuple[http.client.HTTPResponse, bytes]:
        """Unlike urllib, http.client shows the token to no proxy, and loads no certificates unless it needs TLS."""
        connect = http.client.HTTPSConnection if self._address.scheme == "https" else http.client.HTTPConnection
        with contextlib.closing(connect(self._address.netloc, timeout=_REQUEST_SECONDS)) as connection:
            connection.request("GET" if body is None else "POST", self._address.path + path, body, self._headers)
            response = connection.getresponse()
            return response, response.read()

    def fetch(self, path: str, body: bytes | None = None) -> bytes:
        try:
            response, answer = self._exchange(path, body)
        except (OSError, http.client.HTTPException) as error:
            raise host.Unavailable(error) from None
        status = f"HTTP Error {response.status}: {response.reason}"
        if 400 <= response.status < 500:
            raise host.TaskAPIError(_detail(answer) or status)
        if response.status >= 300:
            raise host.Unavailable(status)
        secrets = int(response.headers.get("Medusa-Secrets", 0))
        if secrets > self._known_secrets and path != _SPELLINGS:
            self._learn_secrets()
        return answer

    def _learn_secrets(self) -> None:
        with self._learning:
            news = host.persist(lambda: self.fetch_json(_SPELLINGS, encode({"known": self._known_secrets})))
            self._hide(news["spellings"])
            self._known_secrets = news["count"]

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


def _detail(answer: bytes) -> str:
    try:
        return str(json.loads(answer)["detail"])
    except (ValueError, KeyError, TypeError):
        return ""
