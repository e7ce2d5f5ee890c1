"""Check the device that torch is asked to compute on."""

import torch


def checked_device(name: str) -> str:
    try:
        device = torch.device(name)
    except RuntimeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise ValueError(f"the device must be cpu, cuda or cuda:N, not {name!r}")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise ValueError(
            f"the device {name} needs a CUDA GPU, and torch {torch.__version__} finds "
            f"{torch.cuda.device_count() or 'none'}: use --device cpu"
        )
    return name
