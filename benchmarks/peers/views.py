"""Our views from NumPy to NumPy, by the same fast path that ours take."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from torch import Tensor, nn

from drlnd.policies.acting import predict
from drlnd.tasks.views import View, find_view


class _Function(nn.Module):
    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, states: Tensor) -> Tensor:
        return self.function(states)


def numpy_view(name: str) -> View:
    view = find_view(name)
    functions = {"features": view.features, "frames": view.frames}
    return replace(
        view, **{key: partial(predict, _Function(it)) for key, it in functions.items() if it}
    )
