"""Small networks of kinds that no installed library offers ready-made."""

from typing import Any

import torch
from exports import Export, wrapped
from torch import nn


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> Any:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.SiLU())


def split_block(inputs: int, outputs: int) -> Any:
    """Half of the channels go through a residual branch, and the others go round it."""
    half = outputs // 2
    entry = convolution(inputs, outputs, 1)
    branch = nn.Sequential(convolution(half, half), convolution(half, half))
    join = convolution(3 * half, outputs, 1)

    def forward(features: Any) -> Any:
        kept, changed = entry(features).split(half, 1)
        return join(torch.cat([kept, changed, changed + branch(changed)], 1))

    return wrapped(nn.ModuleList([entry, branch, join]), forward)


def pooling_pyramid(channels: int) -> Any:
    entry = convolution(channels, channels // 2, 1)
    join = convolution(2 * channels, channels, 1)

    def forward(features: Any) -> Any:
        levels = [entry(features)]
        for _ in range(3):
            levels.append(nn.functional.max_pool2d(levels[-1], 5, 1, 2))
        return join(torch.cat(levels, 1))

    return wrapped(nn.ModuleList([entry, join]), forward)


def growing_stage(channels: int) -> Any:
    return nn.Sequential(
        convolution(channels, 2 * channels, stride=2), split_block(2 * channels, 2 * channels)
    )


def segmenter() -> Export:
    """A backbone like YOLO's, and a decoder like U-Net's that enlarges in three ways."""
    stem = convolution(3, 16, stride=2)
    stages = [growing_stage(channels) for channels in [16, 32, 64, 128]]
    pyramid = pooling_pyramid(256)
    enlargers = [
        nn.Upsample(scale_factor=2, mode="nearest"),
        nn.Upsample(scale_factor=2, mode="bilinear"),
        nn.ConvTranspose2d(64, 32, 2, 2),
    ]
    mergers = [split_block(256 + 128, 128), split_block(128 + 64, 64), split_block(32 + 32, 32)]
    head = nn.Sequential(
        nn.ConvTranspose2d(32, 16, 4, 2, 1), nn.SiLU(), nn.Conv2d(16, 8, 1), nn.Sigmoid()
    )

    def forward(image: Any) -> Any:
        levels = [stem(image)]
        for stage in stages:
            levels.append(stage(levels[-1]))
        features = pyramid(levels.pop())
        for enlarge, merge in zip(enlargers, mergers, strict=True):
            features = merge(torch.cat([enlarge(features), levels.pop()], 1))
        return head(features)

    parts = nn.ModuleList([stem, *stages, pyramid, *enlargers, *mergers, head])
    return Export(wrapped(parts, forward), {"image": torch.zeros(1, 3, 320, 320)}, ["masks"], {})


def text_reader() -> Export:
    """A CRNN: convolutions turn a line of text into columns, which two LSTM layers read."""
    layers = []
    channels = 1
    stages = [(64, 2), (128, 2), (256, None), (256, (2, 1)), (512, None), (512, (2, 1))]
    for outputs, pool in stages:
        layers += [nn.Conv2d(channels, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()]
        layers += [nn.MaxPool2d(pool)] if pool else []
        channels = outputs
    columns = nn.Sequential(*layers, nn.Conv2d(channels, channels, 2), nn.ReLU())
    reader = nn.LSTM(channels, 256, num_layers=2, bidirectional=True)
    letters = nn.Linear(512, 97)

    def forward(line: Any) -> Any:
        return letters(reader(columns(line).squeeze(2).permute(2, 0, 1))[0]).log_softmax(2)

    module = wrapped(nn.ModuleList([columns, reader, letters]), forward)
    return Export(module, {"line": torch.zeros(1, 1, 32, 256)}, ["letters"], {})


def frame_tagger() -> Export:
    """Two GRU layers over 100 frames of 80 features."""
    reader = nn.GRU(80, 256, num_layers=2, batch_first=True)
    tags = nn.Linear(256, 32)
    module = wrapped(nn.ModuleList([reader, tags]), lambda frames: tags(reader(frames)[0]))
    return Export(module, {"frames": torch.zeros(1, 100, 80)}, ["tags"], {})
