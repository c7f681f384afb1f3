"""The user's own functions, each named for its op."""

from __future__ import annotations

import hashlib
import runpy
import sys
from pathlib import Path
from typing import Any

import numpy as np
from ulpwatch_protocol import (
    BF16,
    DTYPES,
    Array,
    Message,
    Run,
    Runtime,
    UnsupportedError,
    check_options,
)


def numpy_type(name: str) -> Any:
    if name != "bf16":
        return DTYPES[name]
    try:
        import ml_dtypes
    except ImportError as error:
        raise UnsupportedError(f"bf16 needs the package ml_dtypes in {sys.executable}") from error
    return ml_dtypes.bfloat16


def start(options: dict[str, str]) -> Runtime:
    check_options("python:FILE", options, [])
    path = Path(sys.argv[1])
    sys.path.insert(0, str(path.resolve().parent))
    np.seterr(all="ignore")
    defined = runpy.run_path(str(path))

    def prepare(request: Message, _model: bytes) -> Run:
        name = request["op"].lower()
        # `gelu_tanh` is how most people would spell `gelutanh`.
        spellings = [name, *(key for key in defined if key.strip("_") == key)]
        found = (defined.get(key) for key in spellings if key.replace("_", "") == name)
        function = next(filter(callable, found), None)
        if function is None:
            raise UnsupportedError(f"{path.name} has no function `{name}`")
        input_type = numpy_type(request["inputs"][0]["dtype"])
        output_name = request["outputs"][0]["dtype"]
        output_type = numpy_type(output_name)

        def run(inputs: list[Array], _rooms: list[Array | None]) -> list[Array]:
            try:
                result = function(*(array.view(input_type) for array in inputs))
            except NotImplementedError as error:
                raise UnsupportedError(f"`{name}` raised {error!r}") from error
            if result is None:
                raise TypeError(f"`{name}` returned None")
            rounded = np.asarray(result).astype(output_type, copy=False)
            return [rounded.view(BF16) if output_name == "bf16" else rounded]

        return run

    version = hashlib.sha256(path.read_bytes()).hexdigest()[:12]
    return Runtime("python", version, "numpy", [], prepare, {"file": path.name})
