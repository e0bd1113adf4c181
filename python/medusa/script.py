"""The shell script that a task type writes."""

from __future__ import annotations

import re
import shlex
from typing import Any

from medusa._airflow import BaseHook
from medusa_runtime.link.masking import mask_secret


class NeedsAttempt(BaseException):
    """The script cannot be written when its file is loaded."""


class Script:
    """Lines for /bin/sh, which stops at the first that fails."""

    def __init__(self, *, for_attempt: bool) -> None:
        self.text = "set -e\n"
        self.secrets: dict[str, str] = {}
        self._for_attempt = for_attempt

    @staticmethod
    def quote(*words: object) -> str:
        """Give shell text in which each value stays one word, whatever it holds."""
        for word in words:
            if word is None or isinstance(word, (bytes, list, tuple, set, dict)):
                raise TypeError(f"a word of a command must be text or a number, not {word!r:.100}")
        # Quotes on every word keep one such as A=1 or `if` from being the shell's own.
        texts = [str(word) for word in words]
        return " ".join(f"'{text}'" if shlex.quote(text) == text else shlex.quote(text) for text in texts)

    def add(self, shell: str) -> None:
        """Add shell text as it is. Values go in through `quote`."""
        self.text += shell + "\n"

    def run(self, *words: object, stdin: str | None = None) -> None:
        """Add a command. `stdin` is its input, and is not bound by the limit on an argument's size."""
        feed = "" if stdin is None else f"printf %s {self.quote(stdin)} | "
        self.add(feed + self.quote(*words))

    def connection(self, conn_id: str) -> Any:
        """Give a Connection. A script that asks for one is written anew for each attempt."""
        if not (conn_id and isinstance(conn_id, str)):
            raise ValueError(f"a Connection's id must be a name, not {conn_id!r}")
        self._require_attempt()
        return BaseHook.get_connection(conn_id)

    def secret(self, name: str, value: str | None) -> None:
        """Set a variable whose value stays out of the script, the Job's definition and the log."""
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise ValueError(f"{name!r} cannot be the name of a shell variable")
        self._require_attempt()
        self.secrets[name] = str(value or "")
        mask_secret(self.secrets[name])

    def _require_attempt(self) -> None:
        if not self._for_attempt:
            raise NeedsAttempt
