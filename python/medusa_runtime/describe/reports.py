"""The flow.Reports in which an attempt says how it ended."""

from __future__ import annotations

import logging
import sys
import time

from medusa_runtime.describe import classes
from medusa_runtime.files import problems
from medusa_runtime.interface import Report
from medusa_runtime.link import masking

log = logging.getLogger("medusa")


def print_failure(error: BaseException) -> None:
    print(problems.for_log(error), end="", file=sys.stderr)


def failed(error: BaseException, is_final: bool = False) -> Report:
    timed_out = classes.is_a(error, "AirflowTaskTimeout")
    return {"state": "failed", "message": problems.message(error), "no_retry": is_final, "timed_out": timed_out}


def skipped(reason: str) -> Report:
    return {"state": "skipped", "message": " ".join(masking.mask(reason).splitlines())}


def rescheduled(timestamp: float) -> Report:
    rest = max(timestamp - time.time(), 0)
    log.info("Not yet; the next poke is in %.0f s", rest)
    return {"state": "up_for_reschedule", "poke_again_in": rest}
