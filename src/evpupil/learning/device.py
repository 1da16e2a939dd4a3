"""The device to compute on. A GPU that PyTorch cannot use is an error, not days on the CPU.

`python -m evpupil.learning.device` prints the device, or what is wrong.
"""

import sys

import torch

from evpupil.errors import InputError
from evpupil.gpu import has_gpu

_BUILDS = "from pytorch.org/get-started/locally"
_LEAST_DRIVER = {"12": 525, "13": 580}  # By CUDA's major version.


def choose_device() -> torch.device:
    """The GPU, once it has computed something; or the CPU, if there is no GPU or it is hidden."""
    if not (has_gpu() or torch.cuda.is_available()):
        return torch.device("cpu")
    try:
        torch.ones(1, device="cuda").add(1).item()
    except (RuntimeError, AssertionError) as error:  # A build without CUDA raises the second.
        raise InputError(
            f"PyTorch {torch.__version__} cannot use the GPU: {_cause_and_cure(error)}. To use the "
            "CPU instead, give the workflow --config use_gpu=false, or set CUDA_VISIBLE_DEVICES=-1."
        ) from error
    return torch.device("cuda")


def _cause_and_cure(error: Exception) -> str:
    cuda, said = torch.version.cuda, str(error).strip().partition("\n")[0].rstrip(".")
    if not cuda:
        return f"it was built without CUDA. Install a CUDA build of torch and torchvision {_BUILDS}"
    if not torch.cuda.is_available():
        least = _LEAST_DRIVER.get(cuda.partition(".")[0], "a recent version")
        return (
            f"CUDA {cuda} does not start ({said}). It needs an NVIDIA card, and a driver of "
            f"{least} or later; see nvidia-smi. Update the driver, or install torch and "
            f"torchvision for an older CUDA {_BUILDS}"
        )
    if "no kernel image" not in said:
        return f"{said}. See in nvidia-smi whether the card is busy or out of order"
    card = "sm_{}{}".format(*torch.cuda.get_device_capability())
    return (
        f"the {torch.cuda.get_device_name()} is {card}, but this build is for "
        f"{', '.join(torch.cuda.get_arch_list())}. Install torch and torchvision for another CUDA "
        f"{_BUILDS}: 12.6 has sm_50 to sm_90"
    )


if __name__ == "__main__":
    try:
        print(choose_device())
    except InputError as error:
        sys.exit(str(error))
