"""Trains digits.onnx and saves digit.npy, an image to try it on.

Run it with `tools/dev peers python examples/digits/train.py`. The data is scikit-learn's copy of
Optical Recognition of Handwritten Digits, by E. Alpaydin and C. Kaynak (UCI, CC BY 4.0).
"""

from pathlib import Path

import numpy as np
import torch
from sklearn.datasets import load_digits
from torch import nn

HERE = Path(__file__).parent
HELD_OUT = 297


def train(model: nn.Module, images: torch.Tensor, labels: torch.Tensor) -> None:
    optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)
    for _ in range(30):
        for batch in torch.randperm(len(images)).split(50):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
            optimizer.step()
    model.eval()


def main() -> None:
    torch.manual_seed(0)
    digits = load_digits()
    images = torch.tensor(digits.images / 16, dtype=torch.float32).unsqueeze(1)
    labels = torch.tensor(digits.target)
    model = nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(128, 10),
    )
    train(model, images[:-HELD_OUT], labels[:-HELD_OUT])
    right = model(images[-HELD_OUT:]).argmax(1) == labels[-HELD_OUT:]
    print(f"{right.float().mean():.1%} of {HELD_OUT} held-out images are classified correctly")

    torch.onnx.export(
        model,
        (images[:1],),
        HERE / "digits.onnx",
        input_names=["image"],
        output_names=["logits"],
        dynamic_axes={"image": {0: "batch"}, "logits": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )
    np.save(HERE / "digit.npy", draw_seven())


def draw_seven() -> np.ndarray:
    """An image of our own, so that no part of the data set ships with the model."""
    rows = [
        "00489960",
        "00989970",
        "00000940",
        "00249952",
        "00699863",
        "00029100",
        "00067000",
        "00083000",
    ]
    shades = np.array([[int(shade) for shade in row] for row in rows], np.float32)
    return (shades / 9).reshape(1, 1, 8, 8)


if __name__ == "__main__":
    main()
