"""The Variables and Connections that Medusa stores."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from medusa_runtime.link import host, masking

# Airflow installs this Connection, and FileSensor counts on it.
_FILE_SYSTEM = '{"conn_type": "fs", "extra": {"path": "/"}}'

# While a file is imported, each Variable keeps one value. It is None at other times.
_during_import: dict[str, str | None] | None = None
# Set once a Connection has been asked for. Unlike a Variable, it is not pinned with a run.
connection_was_read = False


@contextlib.contextmanager
def importing(pinned: dict[str, str | None]) -> Iterator[None]:
    """Answer from `pinned` first, so that a file which is imported again gives the DAGs that its run was made from."""
    global _during_import
    _during_import = dict(pinned)
    try:
        yield
    finally:
        _during_import = None


def variable(key: str, from_environment: str | None = None) -> str | None:
    if _during_import is not None and key in _during_import:
        text = _during_import[key]
    else:
        text = _stored_variable(key) if from_environment is None else from_environment
        _keep(key, text)
    masking.mask_secret(text, key)
    return text


def _stored_variable(key: str) -> str | None:
    answer = host.call("variable", key=key)
    masking.mask_secret(answer.get("secrets"))
    text: str | None = answer["text"]
    return text


def set_variable(key: str, text: str | None, description: str | None = None) -> None:
    """Store a Variable, or delete it if there is no text."""
    masking.mask_secret(text, key)
    if text is None:
        host.call("delete_variable", key=key)
    else:
        host.call("set_variable", key=key, text=text, description=description or "")
    if _during_import is not None and key in _during_import and _during_import[key] != text:
        # The next import reads another value than this one did, so it may give other DAGs.
        host.transport.note("volatile", f"changes the Variable {key}")
    _keep(key, text)


def connection(conn_id: str) -> str | None:
    """Give a URI or a JSON object, as AIRFLOW_CONN_* holds them."""
    global connection_was_read
    connection_was_read = True
    host.transport.note("connection", conn_id)
    text: str | None = host.call("connection", key=conn_id)["text"]
    masking.mask_secret(text, "")  # Its host may be a URI with a password, which Airflow does not look for.
    return _FILE_SYSTEM if text is None and conn_id == "fs_default" else text


@contextlib.contextmanager
def parsing_connection(conn_id: str) -> Iterator[None]:
    """Fail the attempt for a Connection that cannot be read. Airflow would take it to be missing."""
    try:
        yield
        return
    except Exception:
        advice = "check its field names and port, and percent-encode a password in a URI"
    # The parser's own error could quote the password.
    refusal = host.TaskAPIError(f"the Connection {conn_id!r} is not a valid URI or JSON object; {advice}")
    refusal.__suppress_context__ = True
    host.fail(refusal)


def _keep(key: str, text: str | None) -> None:
    if _during_import is not None:
        _during_import[key] = text
        host.transport.note("variable", key, text)
