"""From a PyTorch model to an ONNX file that `evpupil.tracking.models.Model` accepts."""

import copy
import hashlib
import io
import json
import os
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx
import torch
from google.protobuf.message import DecodeError
from torch import Tensor, nn

from evpupil.errors import InputError
from evpupil.files import atomic_path
from evpupil.tracking.models import FORMAT_VERSION, METADATA_KEY

OPSET = 17
_PARENT = "evpupil_parent"  # The attribute in which a network keeps its parent's facts.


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
        metadata: Facts that JSON can hold. The format, kind and parameter count are added,
            and after `inherit` the parent, with its share of `participants` and `trained_on`.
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
    for parent in filter(None, (getattr(part, _PARENT, None) for part in model.modules())):
        facts = _descended(facts, parent)
    onnx.helper.set_model_props(graph, {METADATA_KEY: json.dumps(facts)})
    with atomic_path(path) as partial:
        partial.write_bytes(graph.SerializeToString())


def copy_with_facts(source: Path, path: Path, facts: Mapping[str, Any]) -> None:
    """Write what `export` wrote once more, with more facts or other ones."""
    graph = onnx.load_from_string(source.read_bytes())
    (stored,) = (entry for entry in graph.metadata_props if entry.key == METADATA_KEY)
    stored.value = json.dumps(json.loads(stored.value) | dict(facts))
    with atomic_path(path) as partial:
        partial.write_bytes(graph.SerializeToString())


def load_weights(model: nn.Module, path: str | os.PathLike[str]) -> dict[str, Any]:
    """Give a model the weights that `export` wrote for one like it.

    Returns:
        The file's facts, with its SHA-256 as `digest`.
    """
    try:
        stored = onnx.load_from_string(content := Path(path).read_bytes())
        facts = json.loads(
            {entry.key: entry.value for entry in stored.metadata_props}[METADATA_KEY]
        )
    except (OSError, DecodeError, KeyError, ValueError) as error:
        raise InputError(f"{path} cannot be read as a model that evpupil wrote") from error
    graph, own = stored.graph, model.state_dict()
    weights = {t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in graph.initializer}
    for node in graph.node:  # Equal tensors are stored once.
        if node.op_type == "Identity" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]]
    # Layers that `forward` never calls are not in the file, but all that is there must fit.
    for name, value in weights.items():
        if name not in own or own[name].shape != value.shape:
            raise InputError(
                f"{path} holds another network ({facts['kind']}), or one of other sizes: its "
                f"{name} does not fit. Use the settings that it was trained with."
            )
    model.load_state_dict(own | weights)
    return facts | {"digest": hashlib.sha256(content).hexdigest()}


def inherit(model: nn.Module, path: str | os.PathLike[str]) -> str:
    """Load a file's weights, and make it the parent that `export` records. Returns its digest."""
    parent = load_weights(model, path)
    setattr(model, _PARENT, parent)
    return parent["digest"]


def _descended(facts: dict[str, Any], parent: dict[str, Any]) -> dict[str, Any]:
    """A model has learnt from all that its parent did. If that is unknown, so is the whole."""
    facts = facts | {"parent": parent}
    if counts := Counter[str](facts.get("trained_on")) + Counter(parent.get("trained_on")):
        facts["trained_on"] = dict(counts)
    own, inherited = facts.pop("participants", None), parent.get("participants")
    if own is not None and inherited is not None:
        facts["participants"] = {
            group: sorted({*own.get(group, []), *inherited.get(group, [])})
            for group in own | inherited
        }
    return facts
