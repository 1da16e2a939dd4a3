"""With stand-ins for PyTorch's view of a card. No real GPU is involved."""

import pytest
import torch

from evpupil import gpu
from evpupil.errors import InputError
from evpupil.learning.device import choose_device

OLD_DRIVER = RuntimeError("The NVIDIA driver on your system is too old (found version 12040).")
OLD_CARD = RuntimeError("CUDA error: no kernel image is available for execution on the device\nTip")
NO_CUDA = AssertionError("Torch not compiled with CUDA enabled")


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def equip(failure=None, cuda="13.2", starts=False, driver=True):
        def ones(*_, device):
            if failure:
                raise failure
            return torch.zeros(1)

        for name in ("CUDA_VISIBLE_DEVICES", *gpu._GRANTS):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setattr(gpu, "_DRIVERS", [tmp_path] if driver else [])
        monkeypatch.setattr(torch, "ones", ones)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: starts)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Tesla V100")
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (7, 0))
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80"])

    return equip


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"failure": NO_CUDA, "cuda": None}, "built without CUDA. Install a CUDA build"),
        ({"failure": OLD_DRIVER}, "too old .* driver of 580 or later.* Update the driver"),
        ({"failure": OLD_CARD, "starts": True}, "V100 is sm_70, .* for sm_75, sm_80.* 12.6"),
        ({"failure": RuntimeError("CUDA error: out of memory"), "starts": True}, "memory.* busy"),
    ],
)
def test_an_unusable_gpu_is_told_with_its_cure(machine, state, message):
    machine(**state)
    with pytest.raises(InputError, match=f"{message}.*use_gpu=false"):
        choose_device()


def test_the_cpu_is_used_only_without_a_gpu_or_by_choice(machine, monkeypatch):
    machine(starts=True)
    assert choose_device().type == "cuda"
    machine(OLD_DRIVER, driver=False)
    assert choose_device().type == "cpu"
    monkeypatch.setenv("SLURM_JOB_GPUS", "0")
    with pytest.raises(InputError, match="needs an NVIDIA card"):
        choose_device()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert choose_device().type == "cpu"
