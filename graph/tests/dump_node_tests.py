"""Writes the node tests of the `onnx` package into a folder, two files for each.

NAME.onnx is the model. NAME.data is a model too, whose constants `input0`, `output0` and so on
are the test's tensors.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.backend.test.case.test_case import TestCase
from onnx.backend.test.loader import load_model_tests


def tensor(name: str, value: object) -> onnx.TensorProto:
    if not isinstance(value, onnx.TensorProto):
        return numpy_helper.from_array(np.asarray(value), name)
    named = onnx.TensorProto()
    named.CopyFrom(value)
    named.name = name
    return named


def dump(test: TestCase, folder: Path) -> None:
    graph = test.model.graph
    if not all(port.type.HasField("tensor_type") for port in [*graph.input, *graph.output]):
        return
    tensors = [
        tensor(f"{side}{at}", value)
        for side, values in zip(("input", "output"), test.data_sets[0], strict=True)
        for at, value in enumerate(values)
    ]
    ports = [helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in tensors]
    data = helper.make_model(helper.make_graph([], test.name, [], ports, tensors))
    (folder / f"{test.name}.onnx").write_bytes(test.model.SerializeToString())
    (folder / f"{test.name}.data").write_bytes(data.SerializeToString())


def main() -> None:
    # The tests overflow and divide by zero on purpose.
    warnings.simplefilter("ignore")
    tests = load_model_tests(kind="node")
    for test in tests:
        dump(test, Path(sys.argv[1]))
    print(len(tests))


if __name__ == "__main__":
    main()
