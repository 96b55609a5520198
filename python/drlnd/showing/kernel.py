"""In a notebook, a refusal is shown as its message. Any other error keeps its traceback."""

import dis
import sys
from types import TracebackType
from typing import Any

OURS = "drlnd", "unityagents", "unitysim"


def kernel_shell() -> Any:
    """IPython's shell, if this is a notebook's kernel."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


def shorten_refusals(shell: Any) -> None:
    if not shell.custom_exceptions:  # the user's own handler comes first
        shell.set_custom_exc((Exception,), _show)


def _show(shell: Any, kind: type, error: Any, traceback: TracebackType, **_: Any) -> None:
    if not isinstance(error, AssertionError) and _is_refusal(traceback):
        error._render_traceback_ = lambda: [str(error)]
    shell.showtraceback((kind, error, traceback), running_compiled_code=True)


def _is_refusal(traceback: TracebackType) -> bool:
    """Whether it comes from a `raise` of ours. What goes wrong by accident must be traceable."""
    while traceback.tb_next:
        traceback = traceback.tb_next
    frame = traceback.tb_frame
    is_deliberate = frame.f_code.co_code[traceback.tb_lasti] == dis.opmap["RAISE_VARARGS"]
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    return is_deliberate and (package in OURS or package.endswith("_agent"))
