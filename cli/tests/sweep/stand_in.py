"""Two healthy runtimes for `exec:`, written from the ONNX specification. Neither may be blamed.

With `--option mode=rounded` each node is computed in a wider type and rounded once. With
`mode=plain` it is computed in f32 (f64 for f64), by stable formulas and sums from left to right.
"""

from __future__ import annotations

import functools
import itertools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import ml_dtypes
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special
from ulpwatch_protocol import (
    DTYPES,
    Array,
    Message,
    Prepared,
    Runtime,
    UnsupportedError,
    constant,
    serve,
)

TYPES: dict[str, Any] = {**DTYPES, "bf16": np.dtype(ml_dtypes.bfloat16)}
CAST_TYPES = {1: "f32", 5: "i16", 6: "i32", 7: "i64", 9: "bool", 10: "f16", 11: "f64", 16: "bf16"}


def is_float(dtype: Any) -> bool:
    return dtype.kind not in "iub"


def convert(x: Array, dtype: Any) -> Array:
    """Rounds once. The libraries reach the 16-bit types by way of another."""
    if is_float(dtype) and dtype.itemsize == 2 and x.dtype != np.float32:
        x = x.astype(np.longdouble if x.dtype.kind == "i" else np.promote_types(x.dtype, "f8"))
        info = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
        exponent = np.maximum(np.frexp(x)[1] - 1, info.minexp) - info.nmant
        x = np.ldexp(np.rint(np.ldexp(x, -exponent)), exponent).astype(np.float32)
    return x.astype(dtype)


def total(x: Array, axes: Sequence[int]) -> Array:
    """The sum from left to right, where NumPy's own is pairwise. It keeps the dimensions."""
    kept = [1 if axis in np.mod(axes, x.ndim) else size for axis, size in enumerate(x.shape)]
    rows = np.moveaxis(x, axes, range(-len(axes), 0)).reshape(int(np.prod(kept)), -1)
    return np.cumsum(rows, -1, dtype=x.dtype)[:, -1].reshape(kept)


def mean(x: Array, axes: Sequence[int]) -> Array:
    sums = total(x, axes)
    return sums / (x.size // sums.size)


def peak(x: Array, axes: Sequence[int]) -> Array:
    """What is subtracted before exponentials are taken."""
    largest = x.max(tuple(axes), keepdims=True)
    return np.where(np.isfinite(largest), largest, 0)


def log_sum_exp(x: Array, axes: Sequence[int]) -> Array:
    return np.log(total(np.exp(x - peak(x, axes)), axes)) + peak(x, axes)


def softmax(x: Array, axis: int = -1) -> Array:
    powers = np.exp(x - peak(x, [axis]))
    return powers / total(powers, [axis])


def log_softmax(x: Array, axis: int = -1) -> Array:
    shifted = x - peak(x, [axis])
    return shifted - log_sum_exp(shifted, [axis])


def p_norm(x: Array, axes: Sequence[int], p: int = 2) -> Array:
    return total(abs(x) ** p, axes) ** (x.dtype.type(1) / p)


def reduction(along: Callable[[Array, Sequence[int]], Array]) -> Callable[..., Array]:
    def op(x: Array, given: Array = (), axes: Sequence[int] = (), keepdims: int = 1) -> Array:
        chosen = tuple(map(int, [*given, *axes])) or tuple(range(x.ndim))
        return along(x, chosen) if keepdims else along(x, chosen).squeeze(chosen)

    return op


def cumulative_sum(x: Array, axis: Array, exclusive: int = 0, reverse: int = 0) -> Array:
    rows = np.moveaxis(x, int(axis), -1)[..., :: -1 if reverse else 1]
    if exclusive:
        rows = np.concatenate([np.zeros_like(rows[..., :1]), rows[..., :-1]], -1)
    return np.moveaxis(np.cumsum(rows, -1, x.dtype)[..., :: -1 if reverse else 1], -1, int(axis))


def rms_norm(x: Array, scale: Array, axis: int = -1, epsilon: float = 1e-5) -> Array:
    return x / np.sqrt(mean(x * x, range(axis % x.ndim, x.ndim)) + epsilon) * scale


def layer_norm(x: Array, scale: Array, bias: Array = 0, axis: int = -1, **rest: float) -> Array:
    return rms_norm(x - mean(x, range(axis % x.ndim, x.ndim)), scale, axis, **rest) + bias


def per_channel(x: Array, values: Array) -> Array:
    return values.reshape(-1, *[1] * (x.ndim - 2))


def group_norm(x: Array, scale: Array, bias: Array, num_groups: int = 0, **rest: Any) -> Array:
    normal = layer_norm(x.reshape(len(x), num_groups or x.shape[1], -1), 1, **rest)
    return normal.reshape(x.shape) * per_channel(x, scale) + per_channel(x, bias)


def batch_norm(x: Array, *statistics: Array, epsilon: float = 1e-5) -> Array:
    scale, bias, centre, variance = (per_channel(x, values) for values in statistics)
    return (x - centre) / np.sqrt(variance + epsilon) * scale + bias


def lp_normalization(x: Array, axis: int = -1, p: int = 2) -> Array:
    norm = p_norm(x, [axis], p)
    return np.where(norm == 0, 0, x / norm)


def windows(
    x: Array,
    fill: float,
    kernel_shape: Sequence[int],
    strides: Sequence[int] = (),
    dilations: Sequence[int] = (),
    pads: Sequence[int] = (),
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    overhang: float | None = None,
) -> Array:
    """Shaped [N, C, *places, window]. `overhang` fills what `ceil_mode` adds beyond the pads."""
    rank = len(kernel_shape)
    strides, dilations, pads = strides or [1] * rank, dilations or [1] * rank, pads or [0, 0] * rank
    spans = [
        (size - 1) * dilation + 1 for size, dilation in zip(kernel_shape, dilations, strict=True)
    ]
    padding, beyond = [(0, 0)] * 2, [(0, 0)] * 2
    for size, span, stride, before, after in zip(
        x.shape[2:], spans, strides, pads[:rank], pads[rank:], strict=True
    ):
        if auto_pad.startswith("SAME"):
            needed = max(0, (size - 1) // stride * stride + span - size)
            before = (needed + (auto_pad == "SAME_LOWER")) // 2
            after = needed - before
        room = before + size + after - span
        extra = -room % stride
        padding.append((before, after))
        # A window may not begin in the padding at the end.
        beyond.append((0, extra if ceil_mode and room + extra < before + size else 0))
    x = np.pad(x, padding, constant_values=fill)
    x = np.pad(x, beyond, constant_values=fill if overhang is None else overhang)
    steps = (slice(None, None, step) for step in [1, 1, *strides, *dilations])
    view = sliding_window_view(x, spans, tuple(range(2, x.ndim)))[tuple(steps)]
    return view.reshape(*view.shape[: x.ndim], -1)


def average_pool(x: Array, count_include_pad: int = 0, **window: Any) -> Array:
    counts = windows(np.ones_like(x), count_include_pad, overhang=0, **window).sum(-1)
    return total(windows(x, 0, **window), [-1])[..., 0] / counts


def matmul(a: Array, b: Array) -> Array:
    if a.ndim == 1 or b.ndim == 1:
        return matmul(a[None], b)[..., 0, :] if b.ndim > 1 else total(a * b, [-1])[..., 0]
    return total(a[..., None, :] * b.swapaxes(-1, -2)[..., None, :, :], [-1])[..., 0]


def gemm(a: Array, b: Array, c: Array = 0, alpha: float = 1, beta: float = 1, **turn: int) -> Array:
    return (
        alpha * matmul(a.T if turn.get("transA") else a, b.T if turn.get("transB") else b)
        + beta * c
    )


def conv(x: Array, w: Array, bias: Array = None, group: int = 1, **window: Any) -> Array:
    patches = np.moveaxis(windows(x, 0, **{"kernel_shape": w.shape[2:], **window}), 1, -2)
    places = patches.shape[:-2]
    filters = w.reshape(group, len(w) // group, -1).swapaxes(1, 2)
    y = np.moveaxis(
        matmul(patches.reshape(*places, group, 1, -1), filters).reshape(*places, -1), -1, 1
    )
    return y if bias is None else y + per_channel(y, bias)


def attention(
    q: Array,
    k: Array,
    v: Array,
    mask: Array = 0,
    scale: float | None = None,
    softcap: float = 0,
    is_causal: int = 0,
    q_num_heads: int = 0,
    kv_num_heads: int = 0,
) -> Array:
    is_packed = q.ndim == 3
    if is_packed:
        heads = zip((q, k, v), (q_num_heads, kv_num_heads, kv_num_heads), strict=True)
        q, k, v = (x.reshape(*x.shape[:2], count, -1).swapaxes(1, 2) for x, count in heads)
    k, v = (np.repeat(x, q.shape[1] // x.shape[1], 1) for x in (k, v))
    scores = matmul(q, k.swapaxes(2, 3)) * (q.shape[3] ** -0.5 if scale is None else scale)
    scores = (softcap * np.tanh(scores / softcap) if softcap else scores) + mask
    if is_causal:
        scores = np.where(np.tri(scores.shape[2], scores.shape[3], dtype=bool), scores, -np.inf)
    # A query that may attend to nothing gives zeros.
    y = matmul(np.where(np.isneginf(scores).all(-1, keepdims=True), 0, softmax(scores)), v)
    return y.swapaxes(1, 2).reshape(len(y), y.shape[2], -1) if is_packed else y


def pad(x: Array, pads: Array, value: Array = 0) -> Array:
    sides = pads.reshape(2, -1).T
    kept = (
        slice(max(-a, 0), size + min(b, 0)) for size, (a, b) in zip(x.shape, sides, strict=True)
    )
    return np.pad(x[tuple(kept)], np.maximum(sides, 0), constant_values=value)


def from_scipy(function: Any) -> Callable[[Array], Array]:
    """SciPy has no long double for it."""
    return lambda x: function(x.astype("f8") if x.dtype == np.longdouble else x).astype(x.dtype)


def gelu(x: Array, approximate: str = "none") -> Array:
    if approximate == "tanh":
        # (1 + tanh u) / 2 is the sigmoid of 2u.
        return x * special.expit(np.sqrt(x.dtype.type(8) / np.pi) * (x + 0.044715 * x**3))
    return x * from_scipy(special.ndtr)(x)


def elu(x: Array, alpha: float = 1) -> Array:
    return np.where(x < 0, alpha * np.expm1(x), x)


def divide(a: Array, b: Array) -> Array:
    return a / b if is_float(a.dtype) else (a - np.fmod(a, b)) // b


def single(value: float) -> float:
    """ONNX's attributes are f32, and so are their defaults."""
    return float(np.float32(value))


SELU_ALPHA, SELU_GAMMA, LEAK, SLOPE = map(single, [1.67326319, 1.05070102, 0.01, 0.2])
UFUNCS = "Abs Add Ceil Cos Cosh Equal Exp Expm1 Floor Greater Less Log Log1p Reciprocal Sign Sin"
OPS: dict[str, Callable[..., Array]] = {
    **{op: getattr(np, op.lower()) for op in f"{UFUNCS} Sinh Sqrt Tan Tanh Where".split()},
    **{
        f"A{f}{h}": getattr(np, f"arc{f}{h}")
        for f, h in itertools.product(["cos", "sin", "tan"], ["", "h"])
    },
    "Identity": lambda x: x,
    "Neg": np.negative,
    "Round": np.rint,
    "Erf": from_scipy(special.erf),
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": divide,
    # With a scalar exponent NumPy takes a square root, which differs at -0 and -inf.
    "Pow": lambda a, b: np.power(*(np.array(x) for x in np.broadcast_arrays(a, b))),
    "Mod": lambda a, b, fmod=0: np.fmod(a, b) if fmod else np.remainder(a, b),
    "Min": lambda *xs: functools.reduce(np.minimum, xs),
    "Max": lambda *xs: functools.reduce(np.maximum, xs),
    "Sum": lambda *xs: functools.reduce(np.add, xs),
    "Clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "Celu": lambda x, alpha=1: np.maximum(x, 0) + np.minimum(alpha * np.expm1(x / alpha), 0),
    "Elu": elu,
    "Gelu": gelu,
    "HardSigmoid": lambda x, alpha=SLOPE, beta=0.5: np.clip(alpha * x + beta, 0, 1),
    "HardSwish": lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    "LeakyRelu": lambda x, alpha=LEAK: np.where(x < 0, alpha * x, x),
    "Mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
    "PRelu": lambda x, slope: np.where(x < 0, slope * x, x),
    "Relu": lambda x: np.maximum(x, 0),
    "Selu": lambda x, alpha=SELU_ALPHA, gamma=SELU_GAMMA: gamma * elu(x, alpha),
    "Shrink": lambda x, bias=0, lambd=0.5: np.where(
        x < -lambd, x + bias, np.where(x > lambd, x - bias, 0)
    ),
    "Sigmoid": special.expit,
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Softsign": lambda x: x / (1 + abs(x)),
    "Swish": lambda x, alpha=1: x * special.expit(alpha * x),
    "ThresholdedRelu": lambda x, alpha=1: np.where(x > alpha, x, 0),
    "Softmax": softmax,
    "LogSoftmax": log_softmax,
    "ReduceL1": reduction(lambda x, axes: total(abs(x), axes)),
    "ReduceL2": reduction(p_norm),
    "ReduceLogSum": reduction(lambda x, axes: np.log(total(x, axes))),
    "ReduceLogSumExp": reduction(log_sum_exp),
    "ReduceMax": reduction(lambda x, axes: x.max(axes, keepdims=True)),
    "ReduceMean": reduction(mean),
    "ReduceMin": reduction(lambda x, axes: x.min(axes, keepdims=True)),
    "ReduceProd": reduction(lambda x, axes: x.prod(axes, keepdims=True)),
    "ReduceSum": reduction(total),
    "ReduceSumSquare": reduction(lambda x, axes: total(x * x, axes)),
    "CumSum": cumulative_sum,
    "BatchNormalization": batch_norm,
    "GroupNormalization": group_norm,
    "InstanceNormalization": group_norm,
    "LayerNormalization": layer_norm,
    "LpNormalization": lp_normalization,
    "RMSNormalization": rms_norm,
    "AveragePool": average_pool,
    "LpPool": lambda x, p=2, **window: p_norm(windows(x, 0, **window), [-1], p)[..., 0],
    "MaxPool": lambda x, **window: windows(x, -np.inf, **window).max(-1),
    "GlobalAveragePool": lambda x: mean(x, range(2, x.ndim)),
    "GlobalMaxPool": lambda x: x.max(tuple(range(2, x.ndim)), keepdims=True),
    "MatMul": matmul,
    "Gemm": gemm,
    "Conv": conv,
    "Attention": attention,
    "Pad": pad,
    "Reshape": lambda x, shape: x.reshape([size or x.shape[at] for at, size in enumerate(shape)]),
    "Transpose": lambda x, perm=None: x.transpose(perm),
}


def start(options: dict[str, str]) -> Runtime:
    usual, for_f64 = {"rounded": (np.float64, np.longdouble), "plain": (np.float32, np.float64)}[
        options["mode"]
    ]
    np.seterr(all="ignore")

    def widen(x: Array) -> Array:
        return x.astype(for_f64 if x.dtype == np.float64 else usual) if is_float(x.dtype) else x

    def compute(node: Message, inputs: list[Array]) -> Array:
        if node["op"] == "Cast":
            return convert(inputs[0], TYPES[CAST_TYPES[node["attributes"]["to"]]])
        y = np.asarray(OPS[node["op"]](*map(widen, inputs), **node["attributes"]))
        return y if y.dtype == bool else convert(y, inputs[1 if node["op"] == "Where" else 0].dtype)

    def prepare(request: Message, _model: bytes) -> Prepared:
        graph = request["graph"]
        lacking = {node["op"] for node in graph["nodes"]} - {"Cast", *OPS}
        if lacking:
            raise UnsupportedError(f"the stand-in lacks {lacking}")
        constants = {
            name: constant(t).view(TYPES[t["dtype"]]) for name, t in graph["constants"].items()
        }

        def run(inputs: list[Array], _rooms: list[Array | None]) -> list[Array]:
            known = dict(constants)
            for port, array in zip(graph["inputs"], inputs, strict=True):
                known[port["name"]] = array.view(TYPES[port["dtype"]])
            for node in graph["nodes"]:
                known[node["outputs"][0]] = compute(node, [known[name] for name in node["inputs"]])
            outputs = (np.asarray(known[port["name"]]) for port in graph["outputs"])
            return [y.view(DTYPES["bf16"]) if y.dtype == TYPES["bf16"] else y for y in outputs]

        return Prepared(run)

    return Runtime("stand-in", "1", options["mode"], ["nodes"], prepare)


if __name__ == "__main__":
    serve(sys.stdin.buffer, sys.stdout.buffer, start)
