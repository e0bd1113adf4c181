"""Describes an exception to the author of a DAG file."""

from __future__ import annotations

import os
import traceback
from typing import Any

import medusa_runtime
from medusa_runtime.files.folder import Folder
from medusa_runtime.link.masking import mask

LIBRARY = os.path.join(os.path.dirname(os.path.dirname(medusa_runtime.__file__)), "")
_LONGEST_MESSAGE = 2000


def message(error: BaseException) -> str:
    """Give the exception on one line."""
    if isinstance(error, SyntaxError):
        detail = str(error.msg)
    elif isinstance(error, SystemExit):
        detail = f"sys.exit({'' if error.code is None else repr(error.code)}) was called"
    else:
        detail = str(error)
    text = f"{type(error).__name__}: {detail}" if detail else type(error).__name__
    _, subject = vars(error).get("medusa_blame", (0, ""))
    return " ".join(mask(text).splitlines())[:_LONGEST_MESSAGE] + (f" (in {subject})" if subject else "")


def describe(error: BaseException, folder: Folder, file: str) -> dict[str, Any]:
    """Give a flow.Problem, with only the frames that are in the DAG folder."""

    def place(filename: str) -> str | None:
        return folder.relative(filename) if os.path.isabs(filename) else None

    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if place(frame.filename)]
    if isinstance(error, SyntaxError) and place(error.filename or ""):
        frames.append(traceback.FrameSummary(error.filename or "", error.lineno, "<module>"))
    blamed_line, _ = vars(error).get("medusa_blame", (0, ""))
    if blamed_line and not any(place(frame.filename) == file for frame in frames):
        frames.insert(0, traceback.FrameSummary(os.path.join(folder.path, file), blamed_line, "<module>"))
    lines = [frame.lineno for frame in frames if place(frame.filename) == file]
    stack = "Traceback (most recent call last):\n" + "".join(traceback.format_list(frames)) if frames else ""
    summary = folder.shorten(message(error)).replace(LIBRARY, "")
    return {
        "file": file,
        "line": lines[-1] if lines else 0,
        "message": summary,
        "traceback": mask(folder.shorten(stack)) + summary,
    }


def for_log(error: BaseException) -> str:
    """Give a task's traceback, without the frames through which we reached its code."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(LIBRARY):
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames))
    _, subject = vars(error).get("medusa_blame", (0, ""))
    return text + (f"(in {subject})\n" if subject else "")
