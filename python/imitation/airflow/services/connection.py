"""Connections: from the environment first, then from Medusa."""

from __future__ import annotations

import contextlib
import json
import os
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from airflow.basics import unsupported
from airflow.basics.exceptions import AirflowNotFoundException
from airflow.basics.logs import LoggingMixin

from medusa_runtime.files import edition
from medusa_runtime.link import host, settings
from medusa_runtime.link.masking import mask_secret

_FIELDS = ("conn_type", "description", "host", "login", "password", "schema", "port", "extra")
# A URI holds extras that are not all strings as JSON under this name.
_EXTRA_KEY = "__extra__"


def _type_name(scheme: str) -> str:
    return "postgres" if scheme == "postgresql" else scheme.replace("-", "_")


def _uri_fields(uri: str) -> dict[str, Any]:
    scheme, _, rest = uri.partition("://")
    # The host may have a protocol of its own, as in spark://k8s://cluster.
    protocol, separator, remainder = rest.partition("://")
    if separator and protocol.isalnum():
        protocol, rest = protocol + separator, remainder
    else:
        protocol = ""
    parts = urlsplit(f"//{rest}")
    hostname = parts.hostname or ""
    if "%2f" in hostname.lower():  # A socket's path, whose letter case matters.
        hostname = parts.netloc.rpartition("@")[2].partition(":")[0]
    query = dict(parse_qsl(parts.query, keep_blank_values=True))
    return {
        "conn_type": _type_name(scheme.lower()),
        "host": protocol + unquote(hostname),
        "login": parts.username and unquote(parts.username),
        "password": parts.password and unquote(parts.password),
        "schema": unquote(parts.path[1:]),
        "port": parts.port,
        "extra": query.get(_EXTRA_KEY, json.dumps(_typed(query))) if query else None,
    }


def _typed(query: dict[str, str]) -> dict[str, Any]:
    return _with_json_read(query) if edition.major() == 3 else query


def _with_json_read(values: dict[str, Any]) -> dict[str, Any]:
    """Read each text among the values as JSON, if it is that."""
    typed = dict(values)
    for key, value in values.items():
        with contextlib.suppress(ValueError, TypeError):
            typed[key] = json.loads(value)
    return typed


class Connection(LoggingMixin, metaclass=unsupported.Model):
    def __init__(
        self,
        conn_id: str | None = None,
        conn_type: str | None = None,
        description: str | None = None,
        host: str | None = None,
        login: str | None = None,
        password: str | None = None,
        schema: str | None = None,
        port: int | None = None,
        extra: str | dict[str, Any] | None = None,
        uri: str | None = None,
        team_id: str | None = None,
    ) -> None:
        self.conn_id = conn_id
        self.team_id = team_id
        self.conn_type = conn_type
        self.description = description
        self.host = host
        self.login = login
        self.password = password
        self.schema = schema
        self.port = port
        self.extra = json.dumps(extra) if isinstance(extra, dict) else extra
        if uri:
            vars(self).update(_uri_fields(uri))
        if self.password:
            mask_secret(self.password)
        mask_secret(self.extra_dejson)

    def __repr__(self) -> str:
        return self.conn_id or ""

    @classmethod
    def from_json(cls, value: str, conn_id: str | None = None) -> Connection:
        fields = json.loads(value)
        fields.pop("conn_id", None)
        if fields.get("conn_type"):
            fields["conn_type"] = _type_name(fields["conn_type"])
        if fields.get("port"):
            fields["port"] = int(fields["port"])
        if fields.get("password") is not None:
            fields["password"] = str(fields["password"])
        return cls(conn_id, **fields)

    @classmethod
    def get(cls, conn_id: str) -> Connection:
        host.transport.note("connection", conn_id)
        text = os.environ.get(f"AIRFLOW_CONN_{conn_id.upper()}") or settings.connection(conn_id)
        if text is None:
            raise AirflowNotFoundException(f"the Connection {conn_id!r} does not exist")
        with settings.parsing_connection(conn_id):
            return cls.from_json(text, conn_id) if text.lstrip().startswith("{") else cls(conn_id, uri=text.strip())

    get_connection_from_secrets = get

    @property
    def extra_dejson(self) -> Any:
        try:
            extra = json.loads(self.extra or "{}")
        except ValueError:
            return {}
        return extra if isinstance(extra, dict) else {}

    def get_extra_dejson(self, nested: bool = False) -> Any:
        if not nested:
            return self.extra_dejson
        extra = _with_json_read(self.extra_dejson)
        mask_secret(extra)
        return extra

    def get_hook(self, *, hook_params: dict[str, Any] | None = None) -> Any:
        from airflow.services.provider_info import make_hook

        return make_hook(self.conn_id, self.conn_type, hook_params or {})

    def get_password(self) -> str | None:
        return self.password

    def get_extra(self) -> str | None:
        return self.extra

    def set_password(self, value: str | None) -> None:
        self.password = value or self.password

    def set_extra(self, value: str | None) -> None:
        self.extra = value

    __getattr__ = unsupported.refusing("Connection")

    def as_json(self) -> str:
        fields = {name: getattr(self, name) for name in _FIELDS if getattr(self, name) is not None}
        return json.dumps({**fields, "extra": self.extra_dejson} if self.extra else fields)

    def get_uri(self) -> str:
        protocol, separator, hostname = (self.host or "").rpartition("://")
        uri = f"{(self.conn_type or '').lower().replace('_', '-')}://{protocol}{separator}"
        if self.login is not None or self.password is not None:
            password = "" if self.password is None else ":" + quote(self.password, safe="")
            uri += f"{quote(self.login or '', safe='')}{password}@"
        uri += quote(hostname, safe="") + (f":{self.port}" if self.port else "")
        if self.schema:
            uri += "/" + quote(self.schema, safe="")
        if self.extra:
            extra = self.extra_dejson
            flat = extra and all(isinstance(value, str) for value in extra.values())
            uri += ("?" if self.schema else "/?") + urlencode(extra if flat else {_EXTRA_KEY: self.extra})
        return uri
