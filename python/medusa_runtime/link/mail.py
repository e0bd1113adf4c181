"""Mail. Medusa's outbox sends it, so a task needs no way to the mail server."""

from __future__ import annotations

import base64
import logging
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from medusa_runtime.link import host, masking

# flow.MaxMailBytes
_LARGEST_MAIL = 5 << 20


def get_email_address_list(addresses: str | Iterable[str] | None) -> list[str]:
    listed = [addresses] if isinstance(addresses, str) else [each for each in addresses or () if each is not None]
    if not all(isinstance(each, str) for each in listed):
        raise TypeError(f"mail addresses must be strings, not {addresses!r}")
    # A comma within quotes is part of a name.
    parts = (part.strip() for each in listed for part in re.findall(r'(?:"[^"]*"|[^,;])+', each))
    return [part for part in parts if part]


def _attachment(path: str) -> dict[str, str]:
    with open(path, "rb") as file:
        return {"name": os.path.basename(path), "content": base64.b64encode(file.read()).decode()}


def send_email(
    to: str | Iterable[str],
    subject: str,
    html_content: str,
    files: Sequence[str] | None = None,
    dryrun: bool = False,
    cc: str | Iterable[str] | None = None,
    bcc: str | Iterable[str] | None = None,
    mime_subtype: str = "mixed",
    mime_charset: str = "utf-8",
    conn_id: str | None = None,
    custom_headers: Mapping[str, Any] | None = None,
    from_email: str | None = None,
    **others: Any,
) -> None:
    """Put a mail in the outbox. It is always multipart/mixed and UTF-8, which can carry any text."""
    log = logging.getLogger("medusa")
    for name in others:
        log.warning("send_email's %s is accepted, but has no effect in Medusa", name)
    size = len(str(html_content).encode()) + sum(map(os.path.getsize, files or ()))
    if size > _LARGEST_MAIL:
        raise ValueError(f"the mail has {size} bytes and the limit is {_LARGEST_MAIL}; send a link to the data")
    mail = {
        "from": from_email or "",
        "to": get_email_address_list(to),
        "cc": get_email_address_list(cc),
        "bcc": get_email_address_list(bcc),
        "subject": str(subject),
        "html": str(html_content),
        "headers": {str(name): str(value) for name, value in (custom_headers or {}).items()},
        "files": [_attachment(path) for path in files or ()],
        "connection": conn_id or "",
    }
    if not dryrun:
        words = f"{subject}\n{html_content}"
        if masking.mask(words) != words:
            log.warning("The mail's text holds a secret, which is sent as ***; an attachment is sent as it is")
        host.call("send_mail", **mail)
        log.info("A mail to %s is in the outbox", ", ".join(get_email_address_list(to)))
