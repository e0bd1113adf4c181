"""A forked child: it reads one request from its channel and carries it out."""

from __future__ import annotations

import functools
import os
import subprocess
import time
import traceback
from typing import Any

from airflow.absent import providers
from airflow.core import host
from medusa.runtime import copies, evaluation, output, plain, task
from medusa.runtime.channel import Channel

# For so many seconds, what a file read while it was imported is taken to hold.
_IMPORT_LIFE = 2


def main(channel_descriptor: int, output_descriptor: int, hold: int | None = None) -> int:
    os.set_blocking(output_descriptor, True)
    os.dup2(output_descriptor, 1)
    os.dup2(output_descriptor, 2)
    os.close(output_descriptor)
    if hold is not None:
        _pass_on(hold)
    try:
        channel = host.transport = Channel(channel_descriptor)
        request = channel.receive()
        if request["op"] == "run":
            prepare_for_task()
            return task.run(request["folder"], request["context"])
        evaluator = evaluation.Evaluator(request, channel_descriptor)
        if request["op"] == "render":
            _render_each(channel, request, evaluator, channel_descriptor)
        else:
            _evaluate_each(channel, request, evaluator)
        return 0
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        output.finish()


def _evaluate_each(channel: Channel, request: dict[str, Any], evaluator: evaluation.Evaluator) -> None:
    while True:
        result = evaluator.evaluate(request)
        output.finish()
        takes_another = "value" in result and plain.wipe()
        channel.send({"result": result, "takes_another": takes_another})
        try:
            if not takes_another:
                return
            request = channel.receive_another()
        except host.TaskAPIError:  # Go has no more.
            return


def _render_each(channel: Channel, first: dict[str, Any], evaluator: evaluation.Evaluator, descriptor: int) -> None:
    """Import the file once, since doing so for each of its tasks would cost the square of their number."""

    def answer(result: dict[str, Any], takes_another: bool) -> bool:
        output.finish()
        channel.send({"result": result, "takes_another": takes_another})
        return takes_another

    def serve(is_first: bool) -> bool:
        request = first if is_first else channel.receive()
        channel.repeat_notes()
        return answer(evaluator.evaluate(request), time.monotonic() < until)

    imported, until = evaluator.evaluate({**first, "op": "import"}), time.monotonic() + _IMPORT_LIFE
    if not imported.get("value"):
        answer(imported if "problem" in imported else evaluator.evaluate(first), False)
        return
    output.finish()
    copies.repeat(serve, descriptor)


def prepare_for_task() -> None:
    providers.expected = True
    output.cover_subprocesses()


def _pass_on(descriptor: int) -> None:
    """Keep a descriptor open in every process that this one starts, although subprocess closes all by default."""
    os.set_inheritable(descriptor, True)
    start = subprocess.Popen.__init__

    @functools.wraps(start)
    def start_holding(self: Any, *args: Any, **options: Any) -> None:
        if options.get("close_fds", True):
            options["pass_fds"] = (*options.get("pass_fds", ()), descriptor)
        start(self, *args, **options)

    subprocess.Popen.__init__ = start_holding  # type: ignore[method-assign]
