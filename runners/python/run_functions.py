"""The user's own functions, each named for its op."""

from __future__ import annotations

import hashlib
import inspect
import runpy
import sys
from pathlib import Path
from typing import Any

import numpy as np
from ulpwatch_protocol import (
    DTYPES,
    Array,
    Message,
    Prepared,
    Runtime,
    UnsupportedError,
    check_options,
    constant,
)


def numpy_type(name: str) -> Any:
    if name != "bf16":
        return DTYPES[name]
    try:
        import ml_dtypes
    except ImportError as error:
        raise UnsupportedError(f"bf16 needs the package ml_dtypes in {sys.executable}") from error
    return ml_dtypes.bfloat16


def check_signature(name: str, function: Any, count: int, keywords: Message) -> None:
    """A function that ignored an attribute would be blamed for a node that it never claimed."""
    try:
        inspect.signature(function).bind(*[None] * count, **keywords)
    except TypeError as error:
        raise UnsupportedError(f"`{name}` does not fit the node: {error}") from error
    except ValueError as error:
        # A function written in C need not tell its parameters.
        if keywords:
            raise UnsupportedError(f"`{name}` does not say which keywords it takes") from error


def start(options: dict[str, str]) -> Runtime:
    check_options("python:FILE", options, [])
    path = Path(sys.argv[1])
    sys.path.insert(0, str(path.resolve().parent))
    np.seterr(all="ignore")
    defined = runpy.run_path(str(path))

    def find(name: str) -> Any:
        # `gelu_tanh` is how most people would spell `gelutanh`.
        spellings = [name, *(key for key in defined if key.strip("_") == key)]
        found = (defined.get(key) for key in spellings if key.replace("_", "") == name)
        function = next(filter(callable, found), None)
        if function is None:
            raise UnsupportedError(f"{path.name} has no function `{name}`")
        return function

    def prepare(request: Message, _model: bytes) -> Prepared:
        graph, ports = request["graph"], request["outputs"]
        types = {port["name"]: numpy_type(port["dtype"]) for port in request["inputs"]}
        output_types = [numpy_type(port["dtype"]) for port in ports]
        if request["op"] is not None:
            name, operands, keywords = request["op"].lower(), list(types), {}
            function = find(name)
        elif len(graph["nodes"]) == 1:
            node = graph["nodes"][0]
            name, operands, keywords = node["op"].lower(), node["inputs"], node["attributes"]
            function = find(name)
            check_signature(name, function, len(operands), keywords)
        else:
            raise UnsupportedError("a function stands for one node, and this graph has several")
        constants = {
            key: constant(tensor).view(numpy_type(tensor["dtype"]))
            for key, tensor in graph["constants"].items()
        }

        def run(inputs: list[Array], _rooms: list[Array | None]) -> list[Array]:
            # A function may write to its arguments.
            arrays = {key: array.copy() for key, array in constants.items()}
            arrays.update((key, array.view(types[key])) for key, array in zip(types, inputs))
            try:
                result = function(*map(arrays.get, operands), **keywords)
            except NotImplementedError as error:
                raise UnsupportedError(f"`{name}` raised {error!r}") from error
            if result is None:
                raise TypeError(f"`{name}` returned None")
            results = zip(result if isinstance(result, tuple) else [result], output_types)
            rounded = [np.asarray(array).astype(dtype, copy=False) for array, dtype in results]
            return [array.view(DTYPES[port["dtype"]]) for array, port in zip(rounded, ports)]

        return Prepared(run)

    version = hashlib.sha256(path.read_bytes()).hexdigest()[:12]
    capabilities = ["nodes", "single_node"]
    return Runtime("python", version, "numpy", capabilities, prepare, {"file": path.name})
