"""PupilUNet's encoder: the first layers of MobileNetV3-Small, and their pretrained weights."""

from pathlib import Path

import timm
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from evpupil.errors import InputError
from evpupil.files import atomic_path

PRETRAINED = "mobilenetv3_small_100.lamb_in1k"


class Encoder(nn.Module):
    """The stem and the first six bottlenecks: 16, 24 and 40 channels at 1/2, 1/4 and 1/8.

    The stock network has these channels at half those resolutions. Taking the stride out of the
    first bottleneck gives the thesis's shapes, and its counts of parameters and operations.
    """

    def __init__(self, download: bool = False) -> None:
        super().__init__()
        network = timm.create_model(PRETRAINED, pretrained=download, in_chans=2)
        part = network.get_submodule
        part("blocks.0.0.conv_dw").stride = (1, 1)  # type: ignore[assignment]
        for name, layer in list(network.named_modules()):
            if name.endswith("conv_dw") and (layer.stride != (1, 1) or layer.kernel_size != (3, 3)):
                network.set_submodule(name, _WideOnCpu(layer))
        stem = nn.Sequential(part("conv_stem"), part("bn1"), part("blocks.0"))
        self.stages = nn.ModuleList([stem, part("blocks.1"), part("blocks.2")])

    def forward(self, features: Tensor) -> list[Tensor]:
        return [features := stage(features) for stage in self.stages]

    def load(self, path: Path | None) -> None:
        """Take the weights that `fetch_encoder` wrote."""
        try:
            self.load_state_dict(load_file(path or ""))
        except (OSError, RuntimeError, SafetensorError) as error:
            raise InputError(
                f"the pretrained encoder ({path or 'no file given'}) is missing or damaged. "
                "Run the stage fetch_encoder, or set detector.pretrained to false."
            ) from error


class _WideOnCpu(nn.Conv2d):
    """A depthwise convolution that a CPU trains in 32 bits, even under mixed precision.

    oneDNN's bfloat16 gradients are up to 20 times slower for those with a stride or a 5x5 kernel.
    """

    def __init__(self, like: nn.Conv2d) -> None:
        channels, kernel, stride = like.in_channels, like.kernel_size[0], like.stride[0]
        super().__init__(channels, channels, kernel, stride, kernel // 2, 1, channels, bias=False)
        self.weight = like.weight

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and input.is_cpu):
            return super().forward(input)
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)


def fetch_encoder(output: Path) -> None:
    """Save the encoder's ImageNet weights, so that training itself needs no network."""
    try:
        encoder = Encoder(download=True)
    except Exception as error:  # The hub's client has errors of many unrelated kinds.
        raise InputError(
            f"cannot download timm/{PRETRAINED} from Hugging Face ({type(error).__name__}). "
            f"On a machine with a network, run `hf download timm/{PRETRAINED}` and copy its "
            "~/.cache/huggingface here (or point HF_HOME at it). Or set detector.pretrained to "
            "false, to train from scratch."
        ) from error
    with atomic_path(output) as partial:
        partial.write_bytes(save(encoder.state_dict()))
