"""The warm interpreter, which forks a child for each request. The Go package's doc.go describes the protocol."""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import os
import select
import signal
import socket
import sys
from typing import Any

from medusa_runtime.files import wrappers
from medusa_runtime.link import output
from medusa_runtime.serve import child, choice, limits, trial

CONTROL_DESCRIPTOR = 3
EVENT_DESCRIPTOR = 4
_MOST_DESCRIPTORS = 64


def _signal_group(pid: int, number: int) -> None:
    # macOS refuses to signal a group that holds only zombies.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, number)


class Server:
    def __init__(self, policy: choice.Policy) -> None:
        self._policy = policy
        self._control = socket.socket(fileno=CONTROL_DESCRIPTOR)
        self._events = socket.socket(fileno=EVENT_DESCRIPTOR)
        self._unread = b""
        self._descriptors: list[int] = []
        self._pids: dict[int, int] = {}
        self._wakeups, self._waker = os.pipe()
        os.set_blocking(self._waker, False)
        signal.set_wakeup_fd(self._waker, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def send(self, event: str, **fields: Any) -> None:
        self._events.sendall(json.dumps({"event": event, **fields}).encode() + b"\n")

    def serve(self) -> None:
        """Obey Go until it closes the socket, then kill the children."""
        try:
            while True:
                ready, _, _ = select.select([self._control, self._wakeups], [], [])
                if self._wakeups in ready:
                    os.read(self._wakeups, 4096)
                    self._reap()
                if self._control in ready and not self._receive():
                    return
        except ConnectionError:
            return
        finally:
            for pid in self._pids.values():
                _signal_group(pid, signal.SIGKILL)
            for pid in self._pids.values():
                os.waitpid(pid, 0)

    def _receive(self) -> bool:
        data, descriptors, _, _ = socket.recv_fds(self._control, 65536, _MOST_DESCRIPTORS)
        self._descriptors += descriptors
        *lines, self._unread = (self._unread + data).split(b"\n")
        for command in map(json.loads, lines):
            if command["op"] == "fork":
                self._fork(command["id"], [self._descriptors.pop(0) for _ in range(command["descriptors"])])
            elif command["id"] not in self._pids:
                continue
            elif command["op"] == "measure":
                self.send("measured", id=command["id"], waited=limits.waited_for_core(self._pids[command["id"]]))
            else:
                _signal_group(self._pids[command["id"]], command["signal"])
        return bool(data)

    def _fork(self, child_id: int, descriptors: list[int]) -> None:
        try:
            pid = os.fork()
        except OSError as error:
            self.send("failed", id=child_id, error=str(error))
        else:
            if pid == 0:
                self._become_child(descriptors)
            self._pids[child_id] = pid
            # Both sides make the group, so that it exists whichever runs first.
            with contextlib.suppress(OSError):
                os.setpgid(pid, pid)
            self.send("forked", id=child_id, pid=pid)
        for descriptor in descriptors:
            os.close(descriptor)

    def _become_child(self, descriptors: list[int]) -> None:
        status = 1
        try:
            os.setpgid(0, 0)
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for descriptor in (
                self._control.detach(),
                self._events.detach(),
                self._wakeups,
                self._waker,
                *self._descriptors,
            ):
                os.close(descriptor)
            status = child.main(self._policy, *descriptors)
        finally:
            os._exit(status)

    def _reap(self) -> None:
        while self._pids:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == 0:
                return
            for child_id in [key for key, value in self._pids.items() if value == pid]:
                del self._pids[child_id]
                _signal_group(pid, signal.SIGKILL)
                code = os.waitstatus_to_exitcode(status)
                self.send("exited", id=child_id, code=128 - code if code < 0 else code, signaled=code < 0)


def _first_command() -> dict[str, Any]:
    """Go sends nothing more until the server is ready."""
    with open(CONTROL_DESCRIPTOR, "rb", closefd=False) as commands:
        command: dict[str, Any] = json.loads(commands.readline())
    return command


def _start_runtime(policy: choice.Policy, is_builtin: bool) -> dict[str, Any]:
    """Import all that children use, and give the fields of the event `ready`."""
    # These were for this process alone.
    for name in ("PYTHONHASHSEED", "OBJC_DISABLE_INITIALIZE_FORK_SAFETY"):
        os.environ.pop(name, None)
    if not is_builtin:
        policy.check(0)
    wrappers.install()
    output.capture()
    runtime = choice.start(0 if is_builtin else policy.real_major())
    runtime.warm_up()
    importlib.import_module("medusa")
    trial.check()
    installed = choice.installed()
    return {
        "runtime": policy.describe(0),
        "real_version": policy.real_major(),
        "installed_version": installed.major if installed else 0,
        "missing": [name for name in ("jinja2", "pendulum") if name not in sys.modules],
    }


def main(own_setting: str) -> None:
    library = os.path.basename(sys.path[0])
    command = _first_command()
    policy = choice.Policy(command.get("runtime") or own_setting)
    try:
        readiness = _start_runtime(policy, command.get("builtin", False))
    except Exception as error:
        # Go shows the last line of the standard error.
        os.write(2, f"\n{choice.start_failure(error)}\n".encode())
        os._exit(1)
    server = Server(policy)
    # The collector would otherwise write to, and so copy, every shared page in every child.
    gc.collect()
    gc.freeze()
    server.send("ready", executable=sys.executable, library=library, **readiness)
    server.serve()
    os._exit(0)
