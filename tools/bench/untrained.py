"""Exports models with seeded random weights, which take as long as trained ones.

That holds only while activations keep a usual scale: subnormal numbers are slow, and outputs that
have faded to a bias would agree whatever an engine had computed.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from exports import Export, exported

# For the root mean square of each layer's output.
SMALLEST_SCALE = 1e-3
LARGEST_SCALE = 1e3


def calibrate(module: Any, sample: Any) -> None:
    """Sets the statistics of each batch norm to those that it meets on `sample`."""
    import torch

    for layer in module.eval().modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.train().momentum = 1.0
    module(sample)
    module.eval()


def layer_scales(module: Any, sample: Any) -> list[float]:
    scales = []

    def record(_layer: Any, _inputs: Any, output: Any) -> None:
        values = output[0] if isinstance(output, tuple) else output
        scales.append(float(values.double().square().mean().sqrt()))

    hooks = [layer.register_forward_hook(record) for layer in module.modules()]
    module(sample)
    for hook in hooks:
        hook.remove()
    return scales


def untrained(name: str, make: Callable[[], Export], sample: Any) -> Path:
    """`sample` is the array that the model will be run on."""

    def make_calibrated() -> Export:
        import torch

        torch.manual_seed(0)
        export = make()
        with torch.no_grad():
            # Biases and gains start as all zeros or all ones, which an engine could skip or share.
            for parameter in export.module.parameters():
                if parameter.ndim == 1:
                    parameter += torch.empty_like(parameter).uniform_(0.05, 0.3)
            calibrate(export.module, torch.from_numpy(sample))
            scales = layer_scales(export.module, torch.from_numpy(sample))
        if not all(SMALLEST_SCALE < scale < LARGEST_SCALE for scale in scales):
            raise ValueError(f"{name}: activations range from {min(scales)} to {max(scales)}")
        return export

    return exported(f"{name}-untrained", "script", make_calibrated)


def classifier(architecture: str, image: Any) -> Path:
    """An architecture of timm's or, failing that, of torchvision's."""

    def make() -> Export:
        import timm
        import torch
        import torchvision

        create = timm.create_model if timm.is_model(architecture) else torchvision.models.get_model
        return Export(create(architecture), {"image": torch.from_numpy(image)}, ["logits"], {})

    return untrained(architecture, make, image)


def network(name: str, sample: Any) -> Path:
    """One of networks.py, which is imported late because PyTorch takes seconds to import."""

    def make() -> Export:
        import networks

        export: Export = getattr(networks, name)()
        return export

    return untrained(name, make, sample)
