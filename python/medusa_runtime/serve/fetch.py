"""Fetches what a pod needs from the task API: an attempt's pinned code, and for a Python task Medusa's runtime.

    python3 -S -c SOURCE CODE_FOLDER NOT_STARTED [runtime]

It runs before the task, with the standard library alone. The task starts only if it exits with 0. It fetches no code
if CODE_FOLDER is empty. With `runtime`, it prints the folder that it has put the runtime in.
After a fault that is not the task's, it leaves NOT_STARTED as the container's termination message.
"""

import contextlib
import errno
import http.client
import io
import os
import shutil
import signal
import stat
import sys
import tempfile
import time
import urllib.parse
import zipfile
from typing import IO, NoReturn

PLACE = ".medusa-place"
PATIENCE_SECONDS = 600


def give_up_for_now(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    with contextlib.suppress(OSError), open("/dev/termination-log", "r+") as termination:
        termination.write(sys.argv[2])
    sys.exit(os.EX_TEMPFAIL)


def copy_answer(url: str, archive: IO[bytes]) -> None:
    """Unlike urllib, http.client shows the token to no proxy, and loads no certificates for an address without TLS."""
    address = urllib.parse.urlsplit(url)
    connect = http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection
    with contextlib.closing(connect(address.netloc, timeout=60)) as connection:
        connection.request("GET", address.path, headers={"Authorization": "Bearer " + os.environ["MEDUSA_TASK_TOKEN"]})
        response = connection.getresponse()
        status = f"HTTP Error {response.status}: {response.reason}"
        if response.status >= 500:
            raise ConnectionError(status)
        if response.status != 200:
            sys.exit(f"Cannot fetch {url}: {status}")
        shutil.copyfileobj(response, archive)


def download(name: str, archive: IO[bytes]) -> zipfile.ZipFile:
    """Outlast an outage of the web, and an answer that is cut short."""
    url = os.environ["MEDUSA_TASK_URL"].rstrip("/") + "/task/v1/" + name
    deadline, pause = time.monotonic() + PATIENCE_SECONDS, 0.1
    while True:
        archive.seek(0)
        archive.truncate()
        try:
            copy_answer(url, archive)
            return zipfile.ZipFile(archive)
        except Exception as error:
            message = f"Cannot fetch {url}: {error}"
            if time.monotonic() > deadline:
                give_up_for_now(message)
            print(f"{message}; trying again.", file=sys.stderr, flush=True)
        time.sleep(pause)
        pause = min(2 * pause, 10)


def fetch_runtime() -> str:
    """Give a new folder with the runtime, less the bytecode that is for another version of Python."""
    files = download("runtime.zip", io.BytesIO())
    own_bytecode = f".{sys.implementation.cache_tag}.pyc"
    names = [name for name in files.namelist() if name.endswith(own_bytecode) or not name.endswith(".pyc")]
    home = tempfile.mkdtemp(prefix="medusa-", dir=os.environ.get("MEDUSA_RUNTIME_HOME"))
    # The names are Medusa's own, so they need none of the checks that make extractall slow for hundreds of files.
    for folder in {os.path.dirname(name) for name in names}:
        os.makedirs(f"{home}/{folder}", exist_ok=True)
    for name in names:
        with open(f"{home}/{name}", "wb") as file:
            file.write(files.read(name))
    return home


def unpack_code(files: zipfile.ZipFile, top: str) -> None:
    # The task may run as another user, and tools such as dbt write beside their files. The copy is its own.
    usual_mask = os.umask(0)
    if PLACE not in files.namelist():
        top = os.path.join(top, "dags")
    for member in files.infolist():
        is_executable = (member.external_attr >> 16) & stat.S_IXUSR
        os.chmod(files.extract(member, top), 0o755 if is_executable else 0o644)
    os.umask(usual_mask)


def fetch_code(top: str) -> None:
    try:
        os.makedirs(top, exist_ok=True)
        with tempfile.TemporaryFile(dir=top) as archive:
            unpack_code(download("code.zip", archive), top)
    except (OSError, zipfile.BadZipFile) as error:
        message = f"Cannot write the DAG folder to {top}: {error}"
        is_forbidden_by_the_pod = getattr(error, "errno", None) in (errno.EACCES, errno.EPERM, errno.EROFS)
        if is_forbidden_by_the_pod:
            sys.exit(message)
        give_up_for_now(message)


def main(top: str, needs_runtime: bool) -> NoReturn:
    signal.signal(signal.SIGTERM, lambda *_: os._exit(143))  # As process 1 it would ignore the signal.
    if top:
        fetch_code(top)
    if needs_runtime:
        print(fetch_runtime(), flush=True)
    os._exit(0)  # The task would otherwise wait while the interpreter takes its modules apart.


if __name__ == "__main__":
    main(sys.argv[1], needs_runtime=sys.argv[3:] == ["runtime"])
