"""OpenVINO's CPU device, from 2024.6 on."""

from __future__ import annotations

import importlib
import sys
from typing import Any

from ulpwatch_protocol import (
    BF16,
    Array,
    Message,
    OptionError,
    Prepared,
    Runtime,
    check_options,
    tried,
)

DEVICE = "CPU"
# There is a runner for each core. Pinned, they would all choose the same one.
ONE_THREAD = {"INFERENCE_NUM_THREADS": "1", "ENABLE_CPU_PINNING": "NO"}
NOT_KERNELS = {"Input", "Const", "Output", "Reorder"}


def import_without_telemetry() -> Any:
    """The model converter reports each import of the package, which does without it if absent."""
    absent: dict[str, Any] = dict.fromkeys(["openvino.tools.ovc", "openvino_telemetry"])
    sys.modules.update(absent)
    return importlib.import_module("openvino")


def kernels(compiled: Any) -> list[str]:
    nodes = compiled.get_runtime_model().get_ordered_ops()
    types = (node.get_rt_info()["layerType"].astype(str) for node in nodes)
    return [name for name in types if name not in NOT_KERNELS]


def start(options: dict[str, str]) -> Runtime:
    ov = import_without_telemetry()
    core = ov.Core()
    access = core.get_property(DEVICE, "SUPPORTED_PROPERTIES")
    check_options("openvino", options, [key for key in access if "W" in access[key]])
    for key, value in {**ONE_THREAD, **options}.items():
        try:
            core.set_property(DEVICE, {key: value})
        except RuntimeError as error:
            why = str(error).strip().splitlines()[-1]
            raise OptionError(f"openvino refuses {key}={value}: {why}") from error

    def read(tensor: Any) -> Array:
        # NumPy is handed bf16 as another type of its size.
        return tensor.data.view(BF16) if tensor.element_type == ov.Type.bf16 else tensor.data

    def load(request: Message, model: bytes) -> Prepared:
        compiled = core.compile_model(core.read_model(model), DEVICE)
        call = compiled.create_infer_request()

        def run(inputs: list[Array], _rooms: list[Array | None]) -> list[Array]:
            for tensor, array in zip(call.input_tensors, inputs):
                read(tensor)[...] = array
            call.infer(share_outputs=True)
            return [read(tensor) for tensor in call.output_tensors]

        return Prepared(run, kernels(compiled) if request["trace"] else None)

    version, _, build = ov.get_version().partition("-")
    precision = core.get_property(DEVICE, "INFERENCE_PRECISION_HINT").get_type_name()
    facts = {"build": build, "inference_precision": precision}
    return Runtime("openvino", version, DEVICE, ["onnx"], tried(load), facts)
