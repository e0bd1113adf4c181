"""The hook that runs a program."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from airflow.services.hook import BaseHook


class SubprocessResult(NamedTuple):
    exit_code: int
    output: str


class SubprocessHook(BaseHook):
    sub_process: subprocess.Popen[bytes] | None = None

    def run_command(
        self,
        command: Sequence[str],
        env: Mapping[str, str] | None = None,
        output_encoding: str = "utf-8",
        cwd: str | None = None,
    ) -> SubprocessResult:
        """Print a program's output, so that secrets are masked. Give its exit status and its last line."""
        last_line = ""
        with tempfile.TemporaryDirectory(prefix="medusa-") as scratch:
            process = self.sub_process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, cwd=cwd or scratch, env=env
            )
            for line in process.stdout or ():
                last_line = line.decode(output_encoding, errors="backslashreplace").rstrip()
                print(last_line)
            return SubprocessResult(process.wait(), last_line)

    def send_sigterm(self) -> None:
        """The program's own children are in the task's process group, which is killed when the task ends."""
        if self.sub_process:
            self.sub_process.terminate()
