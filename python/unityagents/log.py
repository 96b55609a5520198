"""The package's logger. It has its own handler, so that the root logger stays the user's."""

import logging
import sys
from functools import cache


class StandardError(logging.Handler):
    """Looks `sys.stderr` up each time, because notebooks and progress bars replace it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


logger = logging.getLogger("unityagents")
logger.addHandler(StandardError())
logger.propagate = False
if logger.level == logging.NOTSET:
    logger.setLevel(logging.INFO)
warn_once = cache(logger.warning)
