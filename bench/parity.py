"""Trains ResNet-50 and the GPT in PyTorch and in Weir, from the same weights and data.

PyTorch's losses and gradients go into a file, which build/bench/parity then holds Weir to.
With --store, small models' files are written instead, for the tests. docs/training.md has the method.
"""

import argparse
import copy
import math
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
import torchvision
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.resnet import Bottleneck

ROOT = Path(__file__).resolve().parent.parent
Settings = dict[str, float]


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.q, self.k, self.v, self.proj = (nn.Linear(width, width) for _ in range(4))

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = (
            part(x).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in (self.q, self.k, self.v)
        )
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        result: Tensor = self.proj(mixed.transpose(1, 2).flatten(2))
        return result


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.ln1, self.ln2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attn = Attention(width, heads)
        self.mlp = nn.ModuleDict(
            {"fc": nn.Linear(width, 4 * width), "proj": nn.Linear(4 * width, width)}
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attn(self.ln1(x))
        result: Tensor = x + self.mlp["proj"](functional.gelu(self.mlp["fc"](self.ln2(x))))
        return result


class Gpt(nn.Module):
    """The model of samples/models/gpt.c, with the same names."""

    def __init__(self, vocabulary: int, context: int, width: int, heads: int, layers: int) -> None:
        super().__init__()
        self.embed = nn.ParameterDict(
            {
                "tokens": torch.randn(vocabulary, width) * 0.02,
                "positions": torch.randn(context, width) * 0.02,
            }
        )
        self.stack = [Block(width, heads) for _ in range(layers)]
        for number, block in enumerate(self.stack):
            self.add_module(f"block{number}", block)
        self.head = nn.ModuleDict({"ln": nn.LayerNorm(width)})

    def forward(self, tokens: Tensor) -> Tensor:
        x = functional.embedding(tokens, self.embed["tokens"]) + self.embed["positions"]
        for block in self.stack:
            x = block(x)
        return functional.linear(self.head["ln"](x), self.embed["tokens"])


def small_resnet(width: int, classes: int) -> nn.Module:
    """torchvision's ResNet, narrowed, with two layers of two blocks and one."""
    model = torchvision.models.ResNet(Bottleneck, [1, 1, 1, 1], num_classes=classes)
    model.conv1 = nn.Conv2d(3, width, 7, 2, 3, bias=False)
    model.bn1 = nn.BatchNorm2d(width)
    model.inplanes = width
    model.layer1 = model._make_layer(Bottleneck, width, 2)
    model.layer2 = model._make_layer(Bottleneck, 2 * width, 1, stride=2)
    model.layer3 = model.layer4 = nn.Identity()
    model.fc = nn.Linear(8 * width, classes)
    result: nn.Module = model
    return result


@dataclass
class Case:
    model: nn.Module
    x: Tensor  # with an axis for the steps in front
    labels: Tensor
    settings: Settings
    make_update: Callable[[nn.Module], Callable[[], None]]


def resnet_case(small: bool) -> Case:
    blocks, width, classes = ([2, 1, 0, 0], 4, 10) if small else ([3, 4, 6, 3], 64, 1000)
    steps, batch, size = (3, 4, 20) if small else (1, 4, 224)
    settings: Settings = {"lr": 0.01, "momentum": 0.9, "weight_decay": 1e-2}
    sgd = dict(settings)
    settings |= {"width": width, "classes": classes}
    settings |= {f"blocks{i}": count for i, count in enumerate(blocks)}
    return Case(
        small_resnet(width, classes) if small else torchvision.models.resnet50(),
        torch.randn(steps, batch, 3, size, size),
        torch.randint(classes, (steps, batch)),
        settings,
        lambda model: torch.optim.SGD(model.parameters(), **sgd).step,
    )


def gpt_case(small: bool) -> Case:
    shape = (
        {"vocabulary": 128, "context": 16, "width": 16, "heads": 2, "layers": 2}
        if small
        else {"vocabulary": 256, "context": 128, "width": 256, "heads": 4, "layers": 4}
    )
    steps, batch, warmup, rate, decay, clip = 20, 4 if small else 8, 5, 3e-3, 0.1, 1.0
    text = torch.tensor(list((ROOT / "README.md").read_bytes())) % shape["vocabulary"]
    starts = torch.randint(len(text) - shape["context"], (steps, batch, 1))
    rows = text[starts + torch.arange(shape["context"] + 1)]
    labels = rows[..., 1:].clone()
    labels[:, 0, :3] = -100  # ignored, as padding is

    def factor(step: int) -> float:
        if step < warmup:
            return (step + 1) / warmup
        return (1 + math.cos(math.pi * (step - warmup) / (steps - warmup))) / 2

    def make_update(model: nn.Module) -> Callable[[], None]:
        groups = [
            {"params": [p for p in model.parameters() if p.ndim >= 2], "weight_decay": decay},
            {"params": [p for p in model.parameters() if p.ndim < 2], "weight_decay": 0},
        ]
        optimizer = torch.optim.AdamW(groups, lr=rate)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, factor)

        def update() -> None:
            nn.utils.clip_grad_norm_(model.parameters(), clip)
            optimizer.step()
            schedule.step()

        return update

    settings: Settings = {"lr": rate, "weight_decay": decay, "clip_norm": clip, "warmup": warmup}
    return Case(Gpt(**shape), rows[..., :-1], labels, {**settings, **shape}, make_update)


def loss_with_gradients(model: nn.Module, x: Tensor, labels: Tensor) -> float:
    model.zero_grad()
    loss = functional.cross_entropy(model(x).flatten(0, -2), labels.flatten())
    loss.backward()
    return float(loss.item())


def weir_name(name: str) -> str:
    return name.replace(".", "/")


def describe(case: Case) -> dict[str, Tensor]:
    """The data and the settings, as bench/case.c reads them."""
    file = {"data.x": case.x, "data.labels": case.labels}
    for name, value in case.settings.items():
        file[f"setting.{name}"] = torch.tensor(value, dtype=torch.float64)
    return file


def weights_of(model: nn.Module) -> dict[str, Tensor]:
    state = model.state_dict().items()
    return {weir_name(name): each.clone() for name, each in state if each.is_floating_point()}


def record(case: Case) -> dict[str, Tensor]:
    model, exact = case.model, copy.deepcopy(case.model).double()
    file = describe(case) | weights_of(model)
    first = case.x[0].double() if case.x.is_floating_point() else case.x[0]
    loss_with_gradients(exact, first, case.labels[0])
    for name, buffer in exact.named_buffers():
        if buffer.is_floating_point():
            file[f"after.{weir_name(name)}"] = buffer

    update, losses = case.make_update(model), []
    for step, (x, labels) in enumerate(zip(case.x, case.labels)):
        losses.append(loss_with_gradients(model, x, labels))
        if step == 0:
            for (name, wide), narrow in zip(exact.named_parameters(), model.parameters()):
                file[f"grad.{weir_name(name)}"] = wide.grad
                file[f"float32_error.{weir_name(name)}"] = (narrow.grad - wide.grad).norm()
        update()
    file["losses"] = torch.tensor(losses, dtype=torch.float64)
    return {name: tensor.contiguous() for name, tensor in file.items()}


def main() -> int:
    cases = {"resnet": resnet_case, "gpt": gpt_case}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=cases, help="by default both")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--store", type=Path, metavar="FOLDER", help="write the small files there")
    args = parser.parse_args()
    status = 0
    for name in [args.model] if args.model else cases:
        torch.manual_seed(args.seed)
        file = record(cases[name](args.store is not None))
        if args.store:
            save_file(file, args.store / f"{name}.safetensors")
            continue
        print(f"{name}, against PyTorch {torch.__version__}:", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "case.safetensors"
            save_file(file, path)
            status |= subprocess.run([args.build / "bench/parity", path], check=False).returncode
    return 1 if status else 0


if __name__ == "__main__":
    sys.exit(main())
