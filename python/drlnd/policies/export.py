"""A policy as ONNX or as torch's own .pt2, for programs that have no drlnd."""

import io
import logging
import warnings
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.export import Dim, ExportedProgram
lazy from onnx.reference import ReferenceEvaluator

from drlnd.files import output_path, write_bytes
from drlnd.policies.checkpoints import load_policy
from drlnd.policies.policy import Policy
from drlnd.policies.probes import agree, probes

FORMATS = ".onnx", ".pt2"
CHECKED_ROWS = 1, 20


class Actions(nn.Module):
    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, observations: Tensor) -> Tensor:
        outputs = self.policy(observations)
        return outputs.argmax(1) if self.policy.discrete else outputs


def export(path: str | PathLike, out: str | PathLike, *, forward: str | None = None) -> Path:
    """Write the policy in a run folder or a checkpoint to `out`, view included.

    It takes float32 (batch, state_size) raw `observations`, for any batch, and gives raw `actions`:
    float32 (batch, action_size), or int64 (batch,) choices. It is checked before it is written.
    """
    out = output_path(out, FORMATS)
    is_onnx = out.suffix.lower() == ".onnx"
    if is_onnx and not find_spec("onnxscript"):
        raise ValueError("Exporting to ONNX needs `pip install onnx onnxscript`.")
    module = Actions(load_policy(path, forward)).eval()
    samples = [probes([module.policy.state_size], rows, module)[0] for rows in CHECKED_ROWS]
    try:
        with warnings.catch_warnings(action="ignore"):  # torch's, about its own insides
            program = _program(module, samples[-1])
            content, results = (_as_onnx if is_onnx else _as_pt2)(program, samples)
    except RuntimeError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ValueError(f"torch cannot export {path} as {out.suffix}: {cause}") from None
    if not all(map(agree, results, map(module, samples), strict=True)):
        raise ValueError(f"As {out.suffix}, {path} would give other actions, so it is not written.")
    out.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(out, content)
    return out


def _program(module: Actions, sample: Tensor) -> ExportedProgram:
    program = torch.export.export(module, (sample,), dynamic_shapes=({0: Dim("batch")},))
    for node in program.graph.nodes:  # these name the user's folders, and the file gets shared
        node.meta.pop("stack_trace", None)
    return program


def _as_pt2(program: ExportedProgram, samples: list[Tensor]) -> tuple[bytes, list]:
    file = io.BytesIO()
    torch.export.save(program, file)
    return file.getvalue(), list(map(program.module(), samples))


def _as_onnx(program: ExportedProgram, samples: list[Tensor]) -> tuple[bytes, list]:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it misses torchvision
    batch = ({0: "batch"},)
    exported = torch.onnx.export(
        program, output_names=["actions"], dynamic_shapes=batch, verbose=False
    )
    assert exported
    model = exported.model_proto
    for node in model.graph.node:
        node.ClearField("metadata_props")
    evaluator: Any = ReferenceEvaluator(model)
    results = [evaluator.run(None, {"observations": it.numpy()})[0] for it in samples]
    return model.SerializeToString(), results
