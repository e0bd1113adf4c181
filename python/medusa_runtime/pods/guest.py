"""A program that calls a function which functions.py has packed. It runs alone, on any Python from 3.7.

In a container it is given `--packed RESULT_FILE`, and the call in variables. Elsewhere it is given two files.
"""

import __future__

import base64
import datetime
import importlib
import importlib.util
import io
import json
import linecache
import os
import pickle
import socket
import sys
import threading
import traceback
import zlib
from typing import Any


def moment(packed: str) -> Any:
    text, zone = packed.split()
    value = datetime.datetime.fromisoformat(text)
    try:
        import pendulum
    except ImportError:
        return value
    return pendulum.instance(value) if zone[0] in "+-" else pendulum.instance(value).in_timezone(zone)


def lend_airflow(library: str, major: int, descriptor: int) -> None:
    """Offer Medusa's airflow package, whose calls go through the task that started this process."""
    if sys.version_info < (3, 9) or getattr(importlib.util.find_spec("airflow"), "origin", None):
        return
    sys.path.extend([library, os.path.join(library, "imitation")])
    from medusa_runtime.files import edition
    from medusa_runtime.link import host

    line, lock = socket.socket(fileno=descriptor).makefile("rw", encoding="utf-8"), threading.Lock()

    class Relay(host.Transport):
        def call(self, method: str, params: Any) -> Any:
            with lock:
                print(json.dumps([method, params]), file=line, flush=True)
                answer, error = json.loads(line.readline())
            if error:
                raise host.TaskAPIError(error)
            return answer

    host.transport, edition.evidence.pinned = Relay(), major


def run(call: Any) -> Any:
    class Unpickler(importlib.import_module(call["serializer"].replace("cloudpickle", "pickle")).Unpickler):  # type: ignore[misc]
        def persistent_load(self, packed: str) -> Any:
            return moment(packed)

    sys.path.extend(call.get("path", ()))
    if call.get("airflow"):
        lend_airflow(*call["airflow"])
    source, file = call["source"], call["file"]
    linecache.cache[file] = (len(source), None, source.splitlines(True), file)
    names = {"__name__": "__main__", "virtualenv_string_args": call.get("string_args", [])}
    exec(compile(source, file, "exec", __future__.annotations.compiler_flag), names)
    args, kwargs = Unpickler(io.BytesIO(call["arguments"])).load()
    return names[call["name"]](*args, **kwargs)


def main(origin: str, result_file: str) -> None:
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    if origin == "--packed":
        count = sum(name.startswith("PACKED_CALL_") for name in os.environ)
        text = "".join(os.environ.pop("PACKED_CALL_%d" % number) for number in range(count))
        result = run(pickle.loads(zlib.decompress(base64.b64decode(text))))
        data = json.dumps(result).encode() if result_file else b""
    else:
        with open(origin, "rb") as file:
            call = pickle.load(file)
        try:
            data = importlib.import_module(call["serializer"]).dumps(run(call), 4)
        except Exception as error:
            with open(result_file + ".error", "w", encoding="utf-8") as summary:
                summary.write(traceback.format_exception_only(type(error), error)[-1].strip())
            raise
    if result_file:
        with open(result_file, "wb") as output:
            output.write(data)


if __name__ == "__main__":
    main(*sys.argv[1:])
