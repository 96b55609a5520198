"""The tensor operations that a graph may hold, by their names in torch's ATen library.

A stranger's checkpoint can run these and nothing else. They only compute: none touches a file,
draws random numbers or reads memory by its address.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch

# These only move numbers about.
REARRANGING = """
    cat chunk concat concatenate expand expand_as flatten flip getitem hstack index index_select
    movedim mT narrow numpy_T permute repeat reshape reshape_as roll select slice split
    split_with_sizes squeeze stack swapaxes t tensor_split tile transpose unbind unflatten
    unsqueeze view view_as
"""
COPYING = "alias clone contiguous detach lift_fresh lift_fresh_copy"
COMPUTING = """
    abs acos add addcdiv addcmul addmm all amax amin any arange argmax argmin asin asinh atan atan2
    atanh baddbmm bitwise_and bitwise_not bitwise_or bmm ceil clamp clamp_max clamp_min clip copy
    cos cosh cross cumprod cumsum diag diff div dot einsum eq erf exp expm1 eye fill floor
    floor_divide fmod full full_like gather ge gt hypot index_put isfinite isnan le lerp
    linalg_cross linalg_norm linalg_vector_norm linspace log log10 log1p log2 logical_and
    logical_not logical_or logsumexp lt masked_fill matmul max maximum mean min minimum mm mul mv
    nan_to_num ne neg new_full new_ones new_zeros norm norm_except_dim ones ones_like one_hot outer
    pad pow prod reciprocal remainder repeat_interleave round rsqrt rsub scalar_tensor scatter sign
    sin sinh sort sqrt square std std_mean sub sum tan to topk tril triu true_divide type_as var
    var_mean where zero zeros zeros_like __and__ __or__
"""
LAYERS = """
    adaptive_avg_pool1d adaptive_avg_pool2d alpha_dropout avg_pool1d avg_pool2d batch_norm bilinear
    celu conv1d conv2d dropout elu embedding feature_dropout gelu glu group_norm gru gru_cell
    hardshrink hardsigmoid hardswish hardtanh instance_norm layer_norm leaky_relu linear log_sigmoid
    log_softmax lstm lstm_cell max_pool1d max_pool2d mish prelu relu relu6 rms_norm rrelu
    scaled_dot_product_attention selu sigmoid silu softmax softplus softshrink tanh threshold
    _weight_norm
"""
ALLOWED = frozenset((REARRANGING + COPYING + COMPUTING + LAYERS).split())


def plain_name(operation: str) -> str:
    """Without its overload, and the mark of working in place: add_.Tensor is add."""
    name = operation.partition(".")[0]
    return name if name.endswith("__") else name.removesuffix("_")


@cache
def find_operation(operation: str) -> Callable[..., Any]:
    if plain_name(operation) not in ALLOWED:
        raise ValueError(f"it uses {plain_name(operation)}, which a checkpoint may not run")
    if operation == "getitem":  # one result of an operation that has several
        return lambda results, index: results[index]
    name, _, overload = operation.partition(".")
    return getattr(getattr(torch.ops.aten, name), overload)
