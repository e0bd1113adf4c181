"""A pod's line to Medusa: the task API over HTTP."""

from __future__ import annotations

import http.client
import json
import threading
import urllib.error
import urllib.request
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
        self._url = url
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        # An image's proxy is for the world outside, and must not see the token.
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def fetch(self, path: str, body: bytes | None = None) -> bytes:
        request = urllib.request.Request(self._url + path, body, self._headers)
        try:
            with self._opener.open(request, timeout=_REQUEST_SECONDS) as response:
                answer, secrets = bytes(response.read()), int(response.headers.get("Medusa-Secrets", 0))
        except urllib.error.HTTPError as error:
            if 400 <= error.code < 500:
                raise host.TaskAPIError(_detail(error)) from None
            raise host.Unavailable(error) from None
        except (OSError, http.client.HTTPException) as error:
            raise host.Unavailable(error) from None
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


def _detail(error: urllib.error.HTTPError) -> str:
    try:
        return str(json.load(error)["detail"])
    except (OSError, ValueError, KeyError, TypeError):
        return str(error)
