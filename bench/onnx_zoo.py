"""Exports transformers and image classifiers to ONNX, and holds `weir run` to ONNX Runtime on each.

    pip install -r bench/requirements.txt
    python bench/onnx_zoo.py                    # all of them, from both of PyTorch's exporters
    python bench/onnx_zoo.py distilgpt2 resnet18 --exporter dynamo

The error is the largest difference over the largest output. Exits with 1 if one is above 1e-4.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
import torchvision
import transformers
from engines import relative_error
from inference import MAX_ERROR
from models import EXPORTERS, ROOT
from numpy.typing import NDArray

Inputs = dict[str, NDArray[Any]]

PRETRAINED = {
    "distilgpt2": ("distilbert/distilgpt2", "AutoModelForCausalLM"),
    "distilbert": ("distilbert/distilbert-base-uncased", "AutoModelForMaskedLM"),
    "vit-base": ("google/vit-base-patch16-224", "AutoModelForImageClassification"),
}
TEXT_MODELS = ("distilgpt2", "distilbert")
TORCHVISION = (
    "alexnet",
    "vgg11",
    "resnet18",
    "resnext50_32x4d",
    "densenet121",
    "squeezenet1_1",
    "googlenet",
    "inception_v3",
    "shufflenet_v2_x1_0",
    "mobilenet_v2",
    "mobilenet_v3_small",
    "mnasnet0_5",
    "efficientnet_b0",
    "regnet_y_400mf",
    "convnext_tiny",
    "swin_t",
    "vit_b_32",
)


@dataclass(frozen=True)
class Subject:
    name: str
    exporter: str

    def path(self, folder: Path) -> Path:
        return folder / f"zoo-{self.name}-{self.exporter}.onnx"


class Logits(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """A Hugging Face model as a function of plain tensors."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: torch.Tensor, mask: torch.Tensor | None = None) -> Any:
        return (self.model(x) if mask is None else self.model(x, attention_mask=mask)).logits


def make_inputs(name: str, batch: int, tokens: int) -> Inputs:
    random = np.random.default_rng(0)
    if name not in TEXT_MODELS:
        side = 299 if name == "inception_v3" else 224
        return {"image": random.standard_normal((batch, 3, side, side), dtype=np.float32)}
    mask = np.ones((batch, tokens), dtype=np.int64)
    mask[-1, -3:] = 0
    return {"ids": random.integers(1000, 20000, (batch, tokens)), "mask": mask}


def seeded_classifier(name: str) -> torch.nn.Module:
    """Random weights, none of them zero, with batch norms calibrated so that no layer goes dead."""
    torch.manual_seed(0)
    plain = {"aux_logits": False, "init_weights": False}
    options = plain if name in ("googlenet", "inception_v3") else {}
    model: torch.nn.Module = torchvision.models.get_model(name, weights=None, **options)
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.abs().max() < 1e-5:
                parameter.normal_(0, 0.05)
        norms = [m for m in model.modules() if isinstance(m, torch.nn.BatchNorm2d)]
        for norm in norms:
            norm.weight.uniform_(0.5, 1.5)
            norm.bias.uniform_(0.0, 1.0)
            norm.momentum = 1.0
        if norms:
            model.train()(torch.from_numpy(make_inputs(name, 4, 0)["image"]).flip(3))
    return model


def load(name: str) -> torch.nn.Module:
    if name not in PRETRAINED:
        return seeded_classifier(name)
    repository, kind = PRETRAINED[name]
    model = getattr(transformers, kind).from_pretrained(repository)
    model.config.use_cache = False
    return Logits(model)


def export(subject: Subject, path: Path) -> None:
    """Text models keep their batch and length symbolic, and are later run with others."""
    text = subject.name in TEXT_MODELS
    example = make_inputs(subject.name, 3 if text else 1, 7)
    axes = {name: {0: "batch", 1: "tokens"} for name in example}
    dynamo = subject.exporter == "dynamo"
    torch.onnx.export(
        load(subject.name).eval(),
        tuple(map(torch.from_numpy, example.values())),
        str(path),
        input_names=list(example),
        output_names=["logits"],
        dynamo=dynamo,
        dynamic_shapes=tuple(axes.values()) if text and dynamo else None,
        dynamic_axes=axes if text and not dynamo else None,
        verbose=False,
    )


def run_weir(program: Path, model: Path, inputs: Inputs) -> NDArray[Any]:
    with tempfile.TemporaryDirectory(prefix="weir-zoo-") as folder:
        command = [str(program), "run", str(model), "--threads", "1", "--output-dir", folder]
        for name, values in inputs.items():
            np.save(f"{folder}/{name}.npy", values)
            command += ["--input", f"{name}={folder}/{name}.npy"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            print(done.stderr, file=sys.stderr)
            return np.zeros(0)
        logits: NDArray[Any] = np.load(f"{folder}/logits.npy")
        return logits


def compare(program: Path, subject: Subject, model: Path) -> bool:
    inputs = make_inputs(subject.name, 2 if subject.name in TEXT_MODELS else 1, 16)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    error = relative_error(run_weir(program, model, inputs), session.run(["logits"], inputs)[0])
    weights = "pretrained" if subject.name in PRETRAINED else "seeded"
    passed = error <= MAX_ERROR
    verdict = "ok" if passed else "MISSED"
    print(f"| {subject.name} | {subject.exporter} | {weights} | {error:.1e} | {verdict} |")
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help="those above, or any of torchvision's classifiers")
    parser.add_argument("--exporter", choices=EXPORTERS)
    parser.add_argument("--weir", type=Path, default=ROOT / "build" / "cli" / "weir")
    parser.add_argument("--models", type=Path, default=ROOT / ".cache" / "models")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    arguments.models.mkdir(parents=True, exist_ok=True)
    print("| Model | Exporter | Weights | Error | |\n|---|---|---|---|---|")
    passed = True
    for name in arguments.names or [*PRETRAINED, *TORCHVISION]:
        for exporter in [arguments.exporter] if arguments.exporter else EXPORTERS:
            subject = Subject(name, exporter)
            path = subject.path(arguments.models)
            if not path.exists():
                with contextlib.redirect_stdout(sys.stderr):
                    export(subject, path)
            passed &= compare(arguments.weir, subject, path)
            sys.stdout.flush()
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
