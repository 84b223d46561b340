"""From trained networks to the 8-bit ONNX files that counting runs."""

import logging
import math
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
from fishcount.detect.network import LEARNED_TOGETHER
from fishcount.geometry import Array
from fishcount.identify.framing import CROP_SIDE
from fishcount.training.networks.detector import PLANE_SCALE, DetectorNetwork
from fishcount.training.networks.identifier import IdentifierNetwork

RANGE_BATCHES = 24
"""Enough examples to measure the range of each layer's values on."""
_ODDS = 1.55
"""Multiplies the odds of a detector's scores. Training leaves them lower than those of release 0.1.0's detector, which
surveys still hold, and all are judged by the same thresholds."""


class _Outputs(nn.Module):
    def __init__(self, net: DetectorNetwork) -> None:
        super().__init__()
        self.net = net
        self.kinds = ("scores", "sides", "clarity") if net.has_learned_clarity else ("scores", "sides")

    def forward(self, features: Tensor) -> list[Tensor]:
        levels = self.net.levels(self.net.pyramid(features))
        answers = (((fish + math.log(_ODDS)).sigmoid(), sides, clarity.sigmoid()) for fish, sides, clarity in levels)
        return [output for answer in answers for output in answer[: len(self.kinds)]]


def detector_onnx(net: DetectorNetwork, samples: Iterable[Array], learned_together: bool = False) -> bytes:
    """`samples` are batches of motion planes, on which the range of each layer's values is measured."""
    free = {0: "batch", 2: "height", 3: "width"}
    exported = _Outputs(net)
    outputs = [f"{kind}_{stride}" for stride in net.shape.strides for kind in exported.kinds]
    graph = _traced(exported, torch.zeros(1, PLANES, 64, 96), "features", free, outputs)
    features = ((batch.transpose(0, 3, 1, 2).astype(np.float32) - 128) * np.float32(PLANE_SCALE) for batch in samples)
    as_stored = {"features": [{"scale": np.array(PLANE_SCALE, np.float32), "zero_point": np.array(128, np.uint8)}]}
    # The layers that give the answers stay exact, or boxes would move in visible steps.
    last = [node.name for node in graph.graph.node if node.op_type == "Conv" and ".answer." in node.input[1]]
    graph = _quantised(graph, "features", features, last, as_stored)
    # The planes already are the 8-bit values that the first layer wants, so they go in as they are.
    entry = next(node for node in graph.graph.node if node.input[:1] == ["features"])
    entry.CopyFrom(onnx.helper.make_node("Transpose", ["planes"], entry.output, perm=[0, 3, 1, 2]))
    shape: list[Any] = ["batch", "height", "width", PLANES]
    graph.graph.input[0].CopyFrom(onnx.helper.make_tensor_value_info("planes", onnx.TensorProto.UINT8, shape))
    if learned_together:
        graph.metadata_props.add(key=LEARNED_TOGETHER, value="yes")
    return graph.SerializeToString()


def identifier_onnx(net: IdentifierNetwork, samples: Iterable[Array]) -> bytes:
    example = torch.zeros(2, CROP_SIDE, CROP_SIDE, 3, dtype=torch.uint8)
    graph = _traced(net, example, "crops", {0: "batch"}, ["embeddings"])
    kinds = [node.op_type for node in graph.graph.node]
    # The framing's own sums come before the first convolution, and stay exact.
    exact = [node.name for node in graph.graph.node[: kinds.index("Conv")]]
    return _quantised(graph, "crops", samples, exact, {}).SerializeToString()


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
                op_types_to_quantize=["Conv", "Add", "Relu", "Resize", "MaxPool"],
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
