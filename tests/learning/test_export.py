import hashlib
import json

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from evpupil.errors import InputError
from evpupil.gaze.settings import CnnLstmSettings
from evpupil.learning.cnn_lstm.network import CnnLstm
from evpupil.learning.cnn_lstm.training import export_cnn_lstm
from evpupil.learning.export import export, load_weights
from evpupil.tracking.models import METADATA_KEY, Model


class Pair(nn.Linear):
    def forward(self, value, state):
        return super().forward(value) + state, 2 * state


@pytest.fixture
def exported(tmp_path):
    network, path = Pair(3, 2), tmp_path / "pair.onnx"
    inputs = {"value": torch.zeros(1, 3), "state": torch.zeros(1, 2)}
    axes = {name: {0: "batch"} for name in inputs}
    export(network, path, "cnn_lstm", inputs, ["out", "next"], axes, {"bins": 2})
    return network, path


def test_an_exported_model_gives_pytorchs_outputs_and_its_facts(exported):
    network, path = exported
    model = Model(path, "cnn_lstm")
    value, state = torch.rand(4, 3), torch.rand(4, 2)
    outputs = model.run(value.numpy(), state.numpy())
    for found, expected in zip(outputs, network(value, state), strict=True):
        np.testing.assert_allclose(found, expected.detach(), atol=1e-6)
    assert (model.metadata["bins"], model.metadata["parameters"]) == (2, 8)
    assert model.digest == hashlib.sha256(path.read_bytes()).hexdigest()


def test_every_weight_of_a_recurrent_network_comes_back(tmp_path):
    first, second = (CnnLstm((12, 16), CnnLstmSettings(hidden=4)) for _ in range(2))
    export_cnn_lstm(first, tmp_path / "gaze.onnx", skip_blinks=True)
    load_weights(second, tmp_path / "gaze.onnx")
    torch.testing.assert_close(second.state_dict(), first.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({}, "not one of evpupil's"),
        ({METADATA_KEY: json.dumps({"format": 99, "kind": "default"})}, "format 99"),
        ({METADATA_KEY: json.dumps({"format": 1, "kind": "annotator"})}, "kind 'annotator'"),
    ],
)
def test_other_onnx_files_are_refused_by_name(exported, properties, message):
    _, path = exported
    graph = onnx.load(path)
    onnx.helper.set_model_props(graph, properties)
    onnx.save(graph, path)
    with pytest.raises(InputError, match=f"pair.onnx .*{message}"):
        Model(path, "default")


@pytest.mark.parametrize("content", [None, b"", b"t_us,x_px\n"])
def test_missing_and_foreign_files_are_refused_by_name(tmp_path, content):
    path = tmp_path / "model.onnx"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=r"model\.onnx"):
        Model(path, "default")
