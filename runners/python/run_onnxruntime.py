"""ONNX Runtime, from 1.15 on."""

from __future__ import annotations

from typing import Any

import numpy as np
import onnxruntime as ort
from ulpwatch_protocol import BF16, Array, Message, OptionError, Run, Runtime, check_options, tried

PROVIDER = "CPUExecutionProvider"
ONNX_BFLOAT16 = 16
LEVELS = {
    "disable": ort.GraphOptimizationLevel.ORT_DISABLE_ALL,
    "basic": ort.GraphOptimizationLevel.ORT_ENABLE_BASIC,
    "extended": ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED,
    "all": ort.GraphOptimizationLevel.ORT_ENABLE_ALL,
}
# Session configuration entries, which are passed on as they are.
PREFIXES = ["session.", "optimization.", "mlas."]


def bind(method: Any, name: str, array: Array) -> None:
    element = ONNX_BFLOAT16 if array.dtype == BF16 else array.dtype.type
    method(name, "cpu", 0, element, array.shape, array.ctypes.data)


def start(options: dict[str, str]) -> Runtime:
    check_options("onnxruntime", options, ["optimization", "threads", *PREFIXES])
    level, threads = options.get("optimization", "all").lower(), options.get("threads", "1")
    if level not in LEVELS:
        raise OptionError(f"optimization={level} is not one of {', '.join(LEVELS)}")
    if not threads.isdecimal():
        raise OptionError(f"threads={threads} is not a number of threads")
    ort.set_default_logger_severity(4)

    def load(request: Message, model: bytes) -> Run:
        settings = ort.SessionOptions()
        settings.intra_op_num_threads = int(threads)
        settings.log_severity_level = 4
        settings.graph_optimization_level = LEVELS[level if request["optimise"] else "disable"]
        for key, value in options.items():
            if "." in key:
                settings.add_session_config_entry(key, value)
        session = ort.InferenceSession(model, settings, providers=[PROVIDER])
        names = [port["name"] for port in request["inputs"]]
        ports = request["outputs"]

        def attempt(inputs: list[Array], rooms: list[Array | None]) -> list[Array]:
            binding = session.io_binding()
            for name, array in zip(names, inputs):
                bind(binding.bind_input, name, array)
            outputs = []
            for port, room in zip(ports, rooms):
                # The runtime cannot hand bf16 to NumPy, so that always gets a room.
                if room is None and port["dtype"] == "bf16":
                    outputs.append(np.zeros(port["shape"], BF16))
                else:
                    outputs.append(room)
                if outputs[-1] is None:
                    binding.bind_output(port["name"])
                else:
                    bind(binding.bind_output, port["name"], outputs[-1])
            session.run_with_iobinding(binding)
            made = zip(outputs, binding.get_outputs())
            return [value.numpy().copy() if room is None else room for room, value in made]

        def run(inputs: list[Array], rooms: list[Array | None]) -> list[Array]:
            try:
                return attempt(inputs, rooms)
            except RuntimeError:
                # An output of the wrong shape does not fit its room. Any other error comes again.
                return attempt(inputs, [None] * len(rooms))

        return run

    return Runtime("onnxruntime", ort.__version__, PROVIDER, ["onnx", "optimiser"], tried(load))
