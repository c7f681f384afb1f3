"""tract's wheel, whose API changed at 0.23."""

from __future__ import annotations

import ctypes
import json
import tempfile
from typing import Any

import numpy as np
import tract
from ulpwatch_protocol import BF16, Array, Message, Prepared, Runtime, check_options, tried

# The high digit of a datum type is its kind, and the low one its size in bytes.
KINDS = {0: "b", 1: "u", 2: "i", 3: "f"}
# Inputs, and the ops that only relabel axes or pack an operand for a product.
NOT_KERNELS = {"Source", "Const", "AddAxis", "RmAxis", "Reshape", "IntoShape", "OptMatMulPack"}


def old_value_to_numpy(value: Any) -> Array:
    """Up to 0.22, `to_numpy` reads every type as f32."""
    datum, rank, data = ctypes.c_uint32(), ctypes.c_size_t(), ctypes.c_void_p()
    dims = ctypes.POINTER(ctypes.c_size_t)()
    fields = map(ctypes.byref, (datum, rank, dims, data))
    tract.bindings.check(tract.bindings.lib.tract_value_as_bytes(value.ptr, *fields))
    dtype, shape = np.dtype(f"{KINDS[datum.value >> 4]}{datum.value & 15}"), dims[: rank.value]
    size = int(np.prod(shape)) * dtype.itemsize
    return np.frombuffer(ctypes.string_at(data, size), dtype).reshape(shape)


def kernels(optimised: Any) -> list[str] | None:
    """Given no inputs, the profiler runs nothing and lists the nodes, numbered in running order."""
    try:
        nodes = json.loads(optimised.profile_json(None))["nodes"]
    except (AttributeError, tract.TractError):
        return None
    names = (node["op_name"] for node in sorted(nodes, key=lambda node: node["qualified_id"]))
    return [name for name in names if name not in NOT_KERNELS]


def start(options: dict[str, str]) -> Runtime:
    check_options("tract", options, [])
    reader = tract.onnx()
    is_old = hasattr(reader, "model_for_path")

    def load(request: Message, model: bytes) -> Prepared:
        with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
            file.write(model)
            file.flush()
            loaded = reader.model_for_path(file.name) if is_old else reader.load(file.name)
        # With the declared outputs forgotten, a wrong shape is seen as such and not refused.
        for index in range(len(request["outputs"])):
            loaded.set_output_fact(index, None)
        optimised = loaded.into_optimized() if is_old else loaded.into_model().into_runnable()
        traced = kernels(optimised) if request["trace"] else None
        runnable = optimised.into_runnable() if is_old else optimised

        def run(inputs: list[Array], _rooms: list[Array | None]) -> list[Array]:
            if any(array.dtype == BF16 for array in inputs):
                raise TypeError("tract has no bf16")
            outputs = runnable.run(inputs)
            return [old_value_to_numpy(value) if is_old else value.to_numpy() for value in outputs]

        return Prepared(run, traced)

    return Runtime("tract", tract.version(), "cpu", ["onnx"], tried(load))
