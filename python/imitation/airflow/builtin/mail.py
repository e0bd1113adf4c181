"""EmailOperator and airflow.utils.email."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from airflow.graph.operator import BaseOperator

from medusa_runtime.link.mail import get_email_address_list, send_email

__all__ = ["EmailOperator", "build_mime_message", "get_email_address_list", "send_email", "send_email_smtp"]


def build_mime_message(
    mail_from: str | None,
    to: str | Iterable[str],
    subject: str,
    html_content: str,
    files: Sequence[str] | None = None,
    cc: str | Iterable[str] | None = None,
    bcc: str | Iterable[str] | None = None,
    mime_subtype: str = "mixed",
    mime_charset: str = "utf-8",
    custom_headers: Mapping[str, Any] | None = None,
) -> tuple[Any, list[str]]:
    """Give a message and all its recipients, for a task that sends mail by its own means."""
    from email.mime.application import MIMEApplication
    from email.mime.multipart import MIMEMultipart
    from email.mime.text import MIMEText
    from email.utils import formatdate

    named, copied, hidden = map(get_email_address_list, (to, cc, bcc))
    message = MIMEMultipart(mime_subtype, _subparts=[MIMEText(html_content, "html", mime_charset)])
    headers = {"Subject": subject, "From": mail_from, "To": ", ".join(named), "CC": ", ".join(copied)}
    for name, value in {**headers, "Date": formatdate(localtime=True), **(custom_headers or {})}.items():
        if value:
            message[name] = value
    for path in files or ():
        name = os.path.basename(path)
        with open(path, "rb") as file:
            part = MIMEApplication(file.read(), Name=name)
        part.add_header("Content-Disposition", "attachment", filename=name)
        part["Content-ID"] = f"<{name}>"
        message.attach(part)
    return message, [*named, *copied, *hidden]


send_email_smtp = send_email


class EmailOperator(BaseOperator):
    template_fields: Sequence[str] = ("to", "from_email", "subject", "html_content", "files", "cc", "bcc")
    template_ext: Sequence[str] = (".html",)

    def __init__(
        self,
        *,
        to: Any,
        subject: str,
        html_content: str,
        from_email: str | None = None,
        files: Any = None,
        cc: Any = None,
        bcc: Any = None,
        mime_subtype: str = "mixed",
        mime_charset: str = "utf-8",
        conn_id: str | None = None,
        custom_headers: Mapping[str, Any] | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.to = to
        self.subject = subject
        self.html_content = html_content
        self.from_email = from_email
        self.files = files or []
        self.cc = cc
        self.bcc = bcc
        self.mime_subtype = mime_subtype
        self.mime_charset = mime_charset
        self.conn_id = conn_id
        self.custom_headers = custom_headers

    def execute(self, context: Any) -> None:
        send_email(
            self.to,
            self.subject,
            self.html_content,
            files=self.files,
            cc=self.cc,
            bcc=self.bcc,
            conn_id=self.conn_id,
            custom_headers=self.custom_headers,
            from_email=self.from_email,
        )
