"""From a PyTorch model to an ONNX file that `evpupil.tracking.models.Model` accepts."""

import copy
import io
import json
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from evpupil.files import atomic_path
from evpupil.tracking.models import FORMAT_VERSION, METADATA_KEY

OPSET = 17


def export(
    model: nn.Module,
    path: str | os.PathLike[str],
    kind: str,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    dynamic_axes: Mapping[str, Mapping[int, str]] | None = None,
    metadata: Mapping[str, Any] | None = None,
) -> None:
    """Write the model in evaluation mode. The model itself is left as it is, on its device.

    Args:
        inputs: An example of each argument of `forward`, by name and in order.
        dynamic_axes: For each input or output, the axes whose length may vary, with a label.
        metadata: Facts that JSON can hold. The format, kind and parameter count are added.
    """
    model = copy.deepcopy(model).cpu().eval()
    content = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter calls itself deprecated, but is several times quicker than its
        # successor and writes no paths of the exporting machine into the file.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            model,
            tuple(example.cpu() for example in inputs.values()),
            content,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=dynamic_axes,
            opset_version=OPSET,
            dynamo=False,
            do_constant_folding=False,  # Keeps the weights' names; ONNX Runtime folds on loading.
        )
    graph = onnx.load_from_string(content.getvalue())
    used = {name for node in graph.graph.node for name in node.input}
    facts = {
        "parameters": sum(p.numel() for name, p in model.named_parameters() if name in used),
        **(metadata or {}),
        "format": FORMAT_VERSION,
        "kind": kind,
    }
    onnx.helper.set_model_props(graph, {METADATA_KEY: json.dumps(facts)})
    with atomic_path(path) as partial:
        partial.write_bytes(graph.SerializeToString())


def load_weights(model: nn.Module, path: str | os.PathLike[str]) -> None:
    """Give a convolutional model the weights that `export` wrote for one like it."""
    graph = onnx.load(path).graph
    weights = {t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in graph.initializer}
    for node in graph.node:  # Equal tensors are stored once.
        if node.op_type == "Identity" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]]
    # Layers that `forward` never calls are not in the file, but all that is there must fit.
    model.load_state_dict(model.state_dict() | weights)
