"""The record in a checkpoint, which says how its network was built and what it computes."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from drlnd.policies.acting import check_graph, graph_of
from drlnd.policies.graph import Graph
from drlnd.policies.probes import agree, device_of, probes
from drlnd.policies.tracing import UntraceableError, undisturbed

CHECKPOINT_VERSION = 2
RECORD = "_extra_state"  # the key under which torch keeps `get_extra_state` in a state dict
COMPARED_ROWS = 32
StateDict = Mapping[str, Any]
# The networks that have learnt or been loaded, and the Gymnasium wrappers that each learnt under.
TRAINED: WeakKeyDictionary[nn.Module, list[str]] = WeakKeyDictionary()
_wants_records = ContextVar("wants_records", default=True)


def describe(
    network: nn.Module, role: str, settings: dict[str, Any], sizes: Sequence[int]
) -> dict[str, Any]:
    """`sizes` are the widths of the inputs to `forward`."""
    if not _wants_records.get():
        return {}
    record = {"version": CHECKPOINT_VERSION, "role": role, "settings": settings, "inputs": [*sizes]}
    if wrappers := TRAINED.get(network):
        record["wrappers"] = wrappers
    if role == "actor":  # its graph gets played
        check_graph(network, sizes[0])
    try:
        graph = graph_of(network, sizes, settings.get("team_size", 1))
    except UntraceableError as error:
        name = f"{type(network).__module__}.{type(network).__qualname__}"
        record["needs"] = f"its class, {name}, whose forward cannot be traced: {error}"
        with suppress(Exception):  # without a graph, what it gave is all there is to compare
            first, second = (_outputs(network, record) for _ in range(2))
            record["outputs"] = first.cpu() if agree(first, second) else None
        return record
    return record | {"graph": graph.to_data(saved_tensors(network))}


def find_record(state_dict: Any) -> dict[str, Any] | None:
    """A plain module has no use for another key, so there the record is the dictionary's own."""
    if not isinstance(state_dict, Mapping):
        return None
    record = state_dict.get(RECORD, getattr(state_dict, RECORD, None))
    return record if isinstance(record, dict) and "role" in record else None


def record_of(state_dict: Any) -> dict[str, Any]:
    if not (record := find_record(state_dict)):
        raise ValueError(
            "These weights were not saved by drlnd, so they do not fit its networks; "
            "evaluate and watch can still play them."
        )
    if record["version"] > CHECKPOINT_VERSION:
        raise ValueError("This checkpoint was saved by a newer drlnd; upgrade to open it.")
    return record


def note_loaded(network: nn.Module, state_dict: StateDict) -> None:
    TRAINED[network] = (find_record(state_dict) or {}).get("wrappers", [])


def digest(state_dict: StateDict) -> str:
    """Of its tensors alone, in their order."""
    tensors = (it.detach().cpu().contiguous().reshape(-1) for it in tensors_of(state_dict).values())
    return hashlib.sha256(b"".join(it.view(torch.uint8).numpy() for it in tensors)).hexdigest()[:16]


def tensors_of(state_dict: StateDict) -> dict[str, Tensor]:
    return {name: value for name, value in state_dict.items() if torch.is_tensor(value)}


@contextmanager
def left_empty() -> Iterator[None]:
    """Inside, state dicts have empty records, and so take no tracing."""
    wanted = _wants_records.set(False)
    try:
        yield
    finally:
        _wants_records.reset(wanted)


def saved_tensors(network: nn.Module) -> dict[str, Tensor]:
    """Those in its state dict."""
    with left_empty():
        return tensors_of(network.state_dict(keep_vars=True))


def check_settings(record: dict[str, Any], role: str, settings: dict[str, Any]) -> None:
    if record["role"] != role:
        raise ValueError(f"These are the {record['role']}'s weights, not the {role}'s.")
    for name, value in settings.items():
        if name not in record["settings"]:
            raise ValueError(f"These weights are of another algorithm, which has no {name}.")
        if record["settings"][name] != value:
            raise ValueError(
                f"The checkpoint was saved with {name}={record['settings'][name]!r}, "
                f"but this {role} was built with {name}={value!r}."
            )


def check_shapes(network: nn.Module, state_dict: StateDict) -> None:
    saved, own = tensors_of(state_dict), saved_tensors(network)
    for name in own | saved:
        shapes = [tuple(it[name].shape) if name in it else "absent" for it in (saved, own)]
        if shapes[0] != shapes[1]:
            raise ValueError(
                f"These weights are of other layers: {name} is {shapes[0]} in the checkpoint, "
                f"but {shapes[1]} in this network."
            )


def check_computes_the_same(network: nn.Module, state_dict: StateDict) -> None:
    """By what comes out, so that a `forward` that is only written differently still loads."""
    record = record_of(state_dict)
    graph, expected = None, record.get("outputs")
    if "graph" in record:
        graph = Graph.from_data(record["graph"], state_dict).to(device_of(network))
        expected = graph.run(*inputs_for(network, record))
    if expected is not None and not agree(expected, outputs_with(network, state_dict, record)):
        raise another_forward(network, graph, record)


def inputs_for(network: nn.Module, record: dict[str, Any]) -> list[Tensor]:
    rows = COMPARED_ROWS * record["settings"].get("team_size", 1)
    return probes(record["inputs"], rows, network)


def outputs_with(network: nn.Module, state_dict: StateDict, record: dict[str, Any]) -> Tensor:
    """What the network would give with these weights, which it does not keep."""
    own = saved_tensors(network)
    weights = {name: state_dict[name].to(own[name], copy=True) for name in own}
    inputs = tuple(inputs_for(network, record))
    with undisturbed(network):
        return torch.func.functional_call(network, weights, inputs, tie_weights=False)


def another_forward(network: nn.Module, graph: Graph | None, record: dict[str, Any]) -> ValueError:
    def listed(operations: Counter[str]) -> str:
        return ", ".join(operations) or "nothing"

    detail = ""
    with suppress(UntraceableError):
        own = graph_of(network, record["inputs"], record["settings"].get("team_size", 1))
        if graph and (saved := graph.operations()) != (ours := own.operations()):
            detail = f": it has {listed(saved - ours)} where this one has {listed(ours - saved)}"
    return ValueError(
        f"These weights were saved from a network that computes something else{detail}. "
        "To load them all the same, use load_state_dict(weights, strict=False)."
    )


def _outputs(network: nn.Module, record: dict[str, Any]) -> Tensor:
    with undisturbed(network):
        return network(*inputs_for(network, record))
