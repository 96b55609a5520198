"""Fast acting, and the one graph of each network that it shares with checkpoints and export.

Acting is one tiny forward pass at each step, and torch spends far longer on its calls than on the
arithmetic. So the graph of `forward` is run as a program, which is only an optimisation: it is
checked against `forward`, it is made anew when the network changes, and whatever it cannot do
goes through torch.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from drlnd.learning.networks import evaluating
from drlnd.policies.graph import Graph
from drlnd.policies.probes import agree, device_of, probes
from drlnd.policies.program import Program
from drlnd.policies.snapshot import Snapshot
from drlnd.policies.tracing import UntraceableError, trace, undisturbed

CHECK_EVERY = 500  # calls; for a change that a snapshot cannot see
MOST_CHANGES = 16  # a network that keeps changing is not worth tracing


def predict(network: nn.Module, states: Any) -> np.ndarray:
    """`network(states)` in evaluation mode and with no gradient, from NumPy to NumPy, quickly."""
    if type(states) is not np.ndarray and isinstance(states, Tensor):  # the second test is slow
        states = states.detach().cpu()
    states = np.ascontiguousarray(states, np.float32)
    shortcut = _shortcuts.get(network) or _shortcut(network)
    if states.ndim == 2:
        return shortcut.predict(network, states)
    rows = shortcut.predict(network, states.reshape(-1, states.shape[-1]))
    return rows.reshape(states.shape[:-1] + rows.shape[1:])


def recall(network: nn.Module, states: np.ndarray) -> np.ndarray:
    """`predict` for a network with no weights, which one update asks the same many times."""
    shortcut = _shortcut(network)
    shortcut.refresh(network)
    asked = states.tobytes()
    for earlier, answer in shortcut.answers:
        if earlier == asked:
            return answer.copy()
    answer = predict(network, states)
    if shortcut.program:  # and so it has no side effects
        shortcut.answers = [(asked, answer.copy()), *shortcut.answers[:1]]
    return answer


class Sampler:
    """As `predict`, for the first result of `network(states, draws)`."""

    __slots__ = ("_joined",)  # and so is not taken for one of its agent's networks

    def __init__(self) -> None:
        self._joined: _Joined | None = None

    def __call__(self, network: nn.Module, states: Any, draws: np.ndarray) -> np.ndarray:
        if self._joined is None or self._joined.network is not network:
            self._joined = _Joined(network, draws.shape[-1])
        return predict(self._joined, np.concatenate([states, draws], axis=-1))


def graph_of(network: nn.Module, sizes: Sequence[int], team_size: int = 1) -> Graph:
    """The graph of `forward` as it is now. Raises `UntraceableError` if it has none."""
    shortcut = _shortcut(network)
    shortcut.refresh(network)
    return shortcut.traced(network, sizes, team_size)


def check_graph(actor: nn.Module, state_size: int) -> None:
    """Forget the graph if `forward` has changed in a way that no snapshot sees."""
    shortcut = _shortcut(actor)
    shortcut.refresh(actor)
    if not isinstance(graph := shortcut.graph, Graph):
        return
    (states,) = probes([state_size], 16, actor)
    with undisturbed(actor):
        given = shortcut.program(states.numpy()) if shortcut.program else graph.run(states.clone())
        same = agree(given, actor(states))
    if not same:
        shortcut.renew(actor)


def is_fast(network: nn.Module) -> bool:
    """Whether the last `predict` ran as a program."""
    return _shortcut(network).program is not None


class _Joined(nn.Module):
    """A network of two inputs as one of one, with the second in the last columns."""

    def __init__(self, network: nn.Module, width: int) -> None:
        super().__init__()
        self.network, self.width = network, width

    def forward(self, rows: Tensor) -> Tensor:
        return self.network(*rows.split([rows.shape[1] - self.width, self.width], dim=1))[0]


class _Shortcut:
    """What is known of one network. It must not hold the network, which would never be freed."""

    def __init__(self, network: nn.Module) -> None:
        self.changes, self.calls = -1, 0
        self.renew(network)

    def renew(self, network: nn.Module) -> None:
        with evaluating(network):
            self.snapshot = Snapshot(network)
        self.reading = self.snapshot.read()
        self.graph: Graph | str | None = None  # or why there can be none
        self.program: Program | None = None
        self.tried = False  # to make a program
        self.answers: list[tuple[bytes, np.ndarray]] = []  # the last two that `recall` gave
        self.changes += 1

    def refresh(self, network: nn.Module) -> None:
        if self.snapshot.holds(self.reading):
            return
        with evaluating(network):  # `train()` and `eval()` alone change nothing for acting
            same = self.snapshot.holds()
        if same:
            self.reading = self.snapshot.read()
        else:
            self.renew(network)

    def traced(self, network: nn.Module, sizes: Sequence[int], team_size: int = 1) -> Graph:
        if self.graph is None:
            try:
                given = getattr(network, "graph", None)  # a checkpoint's brings its own
                self.graph = given if isinstance(given, Graph) else trace(network, sizes, team_size)
            except UntraceableError as error:
                self.graph = str(error)
        if isinstance(self.graph, str):
            raise UntraceableError(self.graph)
        return self.graph

    def predict(self, network: nn.Module, states: np.ndarray) -> np.ndarray:
        if self.changes <= MOST_CHANGES:
            self.refresh(network)
        if not self.tried:
            self.tried = True
            with suppress(Exception):  # whatever the cause, torch can still do it
                self.program = self._compile(network, states.shape[1])
        if not (self.program and states.shape[1] == self.program.state_size):
            return _through_torch(network, states)
        result, self.calls = self.program(states), self.calls + 1
        if self.calls % CHECK_EVERY or agree(result, expected := _through_torch(network, states)):
            return result
        self.renew(network)
        return expected

    def _compile(self, network: nn.Module, state_size: int) -> Program | None:
        on_cpu = device_of(network).type == "cpu"
        if self.snapshot.has_side_effects or self.changes > MOST_CHANGES or not on_cpu:
            return None
        program = Program(self.traced(network, [state_size]), state_size)
        (states,) = probes([state_size], 40, network)
        with undisturbed(network):
            same = agree(program(states.numpy()), network(states))
            return program if same and self.snapshot.holds() else None


_shortcuts: WeakKeyDictionary[nn.Module, _Shortcut] = WeakKeyDictionary()


def _shortcut(network: nn.Module) -> _Shortcut:
    if network not in _shortcuts:
        _shortcuts[network] = _Shortcut(network)
    return _shortcuts[network]


def _through_torch(network: nn.Module, states: np.ndarray) -> np.ndarray:
    with evaluating(network), torch.no_grad():
        return network(torch.tensor(states, device=device_of(network))).cpu().numpy()
