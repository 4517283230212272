#!/usr/bin/env python3
"""Writes model.onnx: a network that tells which way the stripes of an image run.

The copy kept here has the exporting machine's folders taken out of its stack traces.
"""

import torch
from torch import nn


class Stripes(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(1, 8, kernel_size=3)
        self.head = nn.Linear(8, 4)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        features = self.conv(image).relu()
        logits: torch.Tensor = self.head(features.mean((2, 3)))
        return logits


torch.manual_seed(0)
torch.onnx.export(
    Stripes().eval(),
    (torch.zeros(16, 1, 12, 12),),
    "model.onnx",
    input_names=["image"],
    output_names=["logits"],
    external_data=False,
)
