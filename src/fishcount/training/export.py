"""From trained networks to a model's files: 8-bit ONNX for counting, and 16-bit weights for further training."""

import io
import logging
import tempfile
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from fishcount.detect.motion import PLANES
from fishcount.geometry import Array
from fishcount.identify.framing import CROP_SIDE
from fishcount.training.networks import PLANE_SCALE, Detector, Identifier


class _Cells(nn.Module):
    def __init__(self, net: Detector) -> None:
        super().__init__()
        self.net = net

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        logits, sides = self.net.cells(features)
        return logits.sigmoid(), sides


def detector_onnx(net: Detector, samples: Iterable[Array]) -> bytes:
    """`samples` are batches of motion planes, on which the range of each layer's values is measured."""
    free = {0: "batch", 2: "height", 3: "width"}
    graph = _traced(_Cells(net), torch.zeros(1, PLANES, 64, 96), "features", free, ["scores", "sides"])
    features = ((batch.transpose(0, 3, 1, 2).astype(np.float32) - 128) * np.float32(PLANE_SCALE) for batch in samples)
    as_stored = {"features": [{"scale": np.array(PLANE_SCALE, np.float32), "zero_point": np.array(128, np.uint8)}]}
    last = [node.name for node in graph.graph.node if node.op_type == "Conv"][-2:]
    graph = _quantised(graph, "features", features, last, as_stored)
    # The planes already are the 8-bit values that the first layer wants, so they go in as they are.
    entry = next(node for node in graph.graph.node if node.input[:1] == ["features"])
    entry.CopyFrom(onnx.helper.make_node("Transpose", ["planes"], entry.output, perm=[0, 3, 1, 2]))
    shape: list[Any] = ["batch", "height", "width", PLANES]
    graph.graph.input[0].CopyFrom(onnx.helper.make_tensor_value_info("planes", onnx.TensorProto.UINT8, shape))
    return graph.SerializeToString()


def identifier_onnx(net: Identifier, samples: Iterable[Array]) -> bytes:
    example = torch.zeros(2, CROP_SIDE, CROP_SIDE, 3, dtype=torch.uint8)
    graph = _traced(net, example, "crops", {0: "batch"}, ["embeddings"])
    kinds = [node.op_type for node in graph.graph.node]
    # The framing's own sums come before the first convolution, and stay exact.
    exact = [node.name for node in graph.graph.node[: kinds.index("Conv")]]
    return _quantised(graph, "crops", samples, exact, {}).SerializeToString()


def weights_npz(**nets: nn.Module) -> bytes:
    arrays: dict[str, Any] = {
        f"{name}/{key}": (value.half() if value.ndim > 1 else value).contiguous().numpy()
        for name, net in nets.items()
        for key, value in net.state_dict().items()
    }
    np.savez_compressed(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def saved_weights(path: Path, name: str) -> dict[str, Tensor]:
    with np.load(path) as saved:
        return {key.split("/")[1]: torch.from_numpy(saved[key]) for key in saved.files if key.startswith(f"{name}/")}


def _traced(net: nn.Module, example: Tensor, name: str, free: dict[int, str], outputs: list[str]) -> onnx.ModelProto:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            net.eval(), (example,), input_names=[name], output_names=outputs, dynamic_shapes=(free,), verbose=False
        )
    assert program is not None
    graph = program.model_proto
    # Notes for debugging name the paths of the machine that trained it.
    parts: list[Any] = [graph, graph.graph, *graph.graph.node, *graph.graph.input, *graph.graph.output]
    for part in parts:
        del part.metadata_props[:]
    del graph.graph.value_info[:]
    return graph


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, name: str, batches: Iterable[Array]) -> None:
        self._feeds = ({name: batch} for batch in batches)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


def _quantised(
    graph: onnx.ModelProto, name: str, samples: Iterable[Array], exact: Sequence[str], fixed: dict[str, Any]
) -> onnx.ModelProto:
    logging.disable(logging.WARNING)
    try:
        with tempfile.TemporaryDirectory() as folder:
            quantization.quantize_static(
                graph,
                path := Path(folder, "8-bit.onnx"),
                _Samples(name, samples),
                op_types_to_quantize=["Conv", "Add", "Relu", "Resize"],
                per_channel=True,
                # Weights of 7 bits cannot overflow on processors that lack VNNI.
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
                nodes_to_exclude=list(exact),
                extra_options={"TensorQuantOverrides": fixed, "CalibMovingAverage": True},
            )
            graph = onnx.load(path)
    finally:
        logging.disable(logging.NOTSET)
    del graph.graph.value_info[:]
    return graph
