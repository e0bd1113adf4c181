"""Lets the other Python of a virtualenv task reach the supervisor, over the socket that Airflow expects."""

from __future__ import annotations

import os
import socket
import threading
from typing import Any

import msgspec
from airflow.sdk.execution_time import comms
from pydantic import TypeAdapter

from medusa_runtime.airflow3.supervisor import Supervisor
from medusa_runtime.link import host

_LENGTH_BYTES = 4


def offer(supervisor: Supervisor) -> None:
    ours, theirs = socket.socketpair()
    descriptor = theirs.detach()
    os.set_inheritable(descriptor, True)
    os.environ["__AIRFLOW_SUPERVISOR_FD"] = str(descriptor)
    threading.Thread(target=_serve, args=(ours, supervisor), daemon=True).start()


def _serve(connection: socket.socket, supervisor: Supervisor) -> None:
    """A frame is its length, and then a list of an id and a message in MessagePack."""
    messages: Any = TypeAdapter(comms.ToSupervisor)
    with connection, connection.makefile("rb") as frames:
        for length in iter(lambda: frames.read(_LENGTH_BYTES), b""):
            number, body, *_ = msgspec.msgpack.decode(frames.read(int.from_bytes(length, "big")))
            if body["type"] == "ResendLoggingFD":
                socket.send_fds(connection, [_frame(number, {"type": "SentFDs", "fds": [1]}, None)], [1])
                continue
            try:
                answer = supervisor.send(messages.validate_python(body))
                connection.sendall(_frame(number, answer and answer.model_dump(mode="json", by_alias=True), None))
            except (Exception, host.TaskAPIError) as error:
                refusal = {"type": "ErrorResponse", "error": "GENERIC_ERROR", "detail": {"message": str(error)}}
                connection.sendall(_frame(number, None, refusal))


def _frame(number: int, body: Any, error: Any) -> bytes:
    content: bytes = msgspec.msgpack.encode([number, body, error])
    return len(content).to_bytes(_LENGTH_BYTES, "big") + content
