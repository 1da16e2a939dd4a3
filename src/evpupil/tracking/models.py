"""Trained models: ONNX files that say what they are, run on one thread."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from evpupil.errors import InputError

FORMAT_VERSION = 2
"""Format 1 differs only in the default model, which has fewer outputs and no `filter`."""
METADATA_KEY = "evpupil"
"""The ONNX metadata entry that holds a JSON object with `format`, `kind` and the model's facts."""

MAX_BYTES = 2**30
"""The largest model file accepted. The largest that the workflow trains is under 100 MB."""


class Model:
    """A model that evpupil exported, ready to run.

    Args:
        kind: What the caller needs: "default", "pupil_unet", "annotator" or "cnn_lstm".

    Attributes:
        digest: The file's SHA-256, in hexadecimal.
        metadata: What the training stored with the weights.

    Raises:
        InputError: The file is missing, not ours, of another kind or of another format version.
    """

    def __init__(self, path: str | os.PathLike[str], kind: str) -> None:
        self.path = Path(path)
        content = self._read()
        self.digest = hashlib.sha256(content).hexdigest()
        self._session = self._open(content)
        self._inputs = [value.name for value in self._session.get_inputs()]
        self.metadata = self._read_metadata(kind)

    def run(self, *arrays: NDArray) -> list[NDArray]:
        """The outputs for the inputs, both in the model's order. Threads may share one model."""
        return self._session.run(None, dict(zip(self._inputs, arrays, strict=True)))

    def _read(self) -> bytes:
        try:
            if self.path.stat().st_size > MAX_BYTES:
                raise InputError(f"{self.path} is over 1 GB, so it is not an evpupil model")
            return self.path.read_bytes()
        except OSError as error:
            raise InputError(f"cannot read the model {self.path}: {error.strerror}") from error

    def _open(self, content: bytes) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # Errors are raised; logging them would say it twice.
        try:
            return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
            raise InputError(
                f"{self.path} is not an ONNX model, or is damaged; "
                "give a .onnx file that the workflow wrote under results/models"
            ) from error

    def _read_metadata(self, kind: str) -> dict[str, Any]:
        try:
            metadata = json.loads(self._session.get_modelmeta().custom_metadata_map[METADATA_KEY])
            version, found = metadata["format"], metadata["kind"]
        except KeyError, TypeError, ValueError:
            raise InputError(f"{self.path} is an ONNX model, but not one of evpupil's") from None
        if version not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{self.path} has model format {version}, but this evpupil reads up to "
                f"{FORMAT_VERSION}; upgrade evpupil, or train the model again"
            )
        if found != kind:
            raise InputError(f"{self.path} is a model of kind '{found}', but '{kind}' is needed")
        return metadata
