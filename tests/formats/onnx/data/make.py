"""Makes the files in this folder: one tiny net from each of PyTorch's ONNX exporters.

Needs torch, onnx, onnxscript, onnxruntime and numpy. Run it from anywhere.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from torch import nn

HERE = Path(__file__).resolve().parent


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(4, 4, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(4)
        self.relu = nn.ReLU()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.relu(self.norm(self.conv(x)) + x)
        return y


class Tiny(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 4, 3, padding=1),
            nn.ReLU6(),
            nn.MaxPool2d(2),
        )
        self.layer1 = nn.Sequential(Block(), Block())
        self.pool = nn.AdaptiveAvgPool2d(1)
        self.head = nn.Linear(4, 5)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        x = self.pool(self.layer1(self.stem(image)))
        logits: torch.Tensor = self.head(x.view(x.size(0), -1))
        return logits


def hide_paths(path: Path) -> None:
    """Stack traces name files by where they lie on the exporting machine."""
    model = onnx.load(path, load_external_data=False)
    for node in model.graph.node:
        for entry in node.metadata_props:
            entry.value = entry.value.replace(f"{HERE}/", "")
            entry.value = entry.value.replace(sys.prefix, "venv")
    onnx.save(model, path)


def main() -> None:
    torch.manual_seed(0)
    net = Tiny().eval()
    image = torch.randn(2, 3, 8, 8)
    old, new = HERE / "tiny-torchscript.onnx", HERE / "tiny-dynamo.onnx"
    names = {"input_names": ["image"], "output_names": ["logits"]}
    batch = {0: "batch"}
    torch.onnx.export(
        net,
        (image,),
        old,
        dynamo=False,
        dynamic_axes={"image": batch, "logits": batch},
        **names,
    )
    torch.onnx.export(net, (image,), new, dynamo=True, dynamic_shapes=(batch,), **names)
    hide_paths(new)

    logits = [
        onnxruntime.InferenceSession(path).run(None, {"image": image.numpy()})[0]
        for path in (old, new)
    ]
    np.testing.assert_allclose(logits[0], logits[1], atol=1e-6)
    np.save(HERE / "image.npy", image.numpy())
    np.save(HERE / "logits.npy", logits[0])


if __name__ == "__main__":
    main()
