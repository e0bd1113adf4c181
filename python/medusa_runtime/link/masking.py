"""Which values are secret, and how they are hidden."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, quote_plus

from medusa_runtime.link import host

__all__ = ["mask_secret", "redact", "should_hide_value_for_key"]

SENSITIVE_WORDS = """access_key access_token api_key apikey authorization connection_string keyfile_dict passphrase
    passwd password private_key proxies proxy secret service_account token""".split()
# Hiding shorter values would blot out much of a log.
SHORTEST_SECRET = 3
MASK = "***"
# What Jinja's tojson escapes on top of JSON.
_HTML_SAFE = {ord(character): f"\\u{ord(character):04x}" for character in "<>&'"}

# The longest come first, so that one secret inside another leaves nothing showing.
secrets: list[str] = []
# Each is told of a new secret.
listeners: list[Callable[[str], None]] = []
# A value of one of these classes was made up in place of a real one, and so is no secret.
made_up: list[type] = []


def should_hide_value_for_key(name: object) -> bool:
    return isinstance(name, str) and any(word in name.lower() for word in SENSITIVE_WORDS)


def add_sensitive_words(setting: str) -> None:
    """Take the value of Airflow's setting sensitive_var_conn_names."""
    SENSITIVE_WORDS.extend(word.strip().lower() for word in setting.split(",") if word.strip())


add_sensitive_words(os.environ.get("AIRFLOW__CORE__SENSITIVE_VAR_CONN_NAMES", ""))


def mask_secret(secret: Any, name: str | None = None) -> None:
    """Hide a value from now on: always if it has no name, else if the name, or a key within it, is sensitive."""
    if issubclass(type(secret), tuple(made_up)):
        return
    if isinstance(secret, dict):
        hide_all = should_hide_value_for_key(name)
        for key, value in secret.items():
            mask_secret(value, name if hide_all else str(key))
    elif isinstance(secret, (list, tuple, set)):
        for value in secret:
            mask_secret(value, name)
    elif isinstance(secret, str) and (name is None or should_hide_value_for_key(name)):
        secret = secret.strip()
        if len(secret) >= SHORTEST_SECRET and secret not in secrets:
            for spelling in sorted(_spellings(secret).difference(secrets)):
                secrets[:] = sorted([*secrets, spelling], key=len, reverse=True)
                host.transport.note("secret", spelling)
                for listener in listeners:
                    listener(spelling)


def _spellings(secret: str) -> set[str]:
    """Give a secret as it is, and as JSON, Python or a URL has it; each also in SQL's quotes, and then a shell's."""
    as_json, data = json.dumps(secret)[1:-1], secret.encode(errors="replace")
    forms = {secret, as_json, as_json.translate(_HTML_SAFE), json.dumps(secret, ensure_ascii=False)[1:-1]}
    forms |= {repr(secret)[1:-1], quote(data), quote(data, safe=""), quote_plus(data)}
    forms |= {form.replace("'", "''") for form in forms}
    return {form.replace("'", mark) for form in forms for mark in ("'", "'\"'\"'", "'\\''")}


def as_hex(text: str) -> str:
    """Give a text's bytes in hexadecimal, in which its secrets stay secret."""
    mask_secret([secret.encode().hex() for secret in secrets if secret in text])
    return text.encode().hex()


def mask(text: str) -> str:
    for secret in secrets:
        text = text.replace(secret, MASK)
    return text


def redact(value: Any, name: str | None = None, max_depth: int | None = None) -> Any:
    """Give a copy that is fit for a log."""
    if isinstance(value, dict):
        hide_all = should_hide_value_for_key(name)
        return {
            mask(key) if isinstance(key, str) else key: redact(item, name if hide_all else key)
            for key, item in value.items()
        }
    if isinstance(value, (list, tuple, set)):
        return (list if isinstance(value, list) else tuple)(redact(item, name) for item in value)
    if isinstance(value, str):
        return MASK if should_hide_value_for_key(name) else mask(value)
    return value
