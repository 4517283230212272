#!/usr/bin/env python3
"""Exports an image classifier from timm to ONNX, with either of PyTorch's exporters.

    pip install torch timm onnx onnxscript
    samples/export_onnx.py resnet50 -o resnet50.onnx
    weir run resnet50.onnx --trace resnet50.weir

The model's input is named "image" and its output "logits".
"""

import argparse
import sys
from pathlib import Path
from typing import Any, cast

import onnx  # type: ignore[import-not-found, unused-ignore]
import timm  # type: ignore[import-not-found, unused-ignore]
import torch  # type: ignore[import-not-found, unused-ignore]

SHORT_NAMES = {
    "resnet50": "resnet50.a1_in1k",
    "mobilenetv2": "mobilenetv2_100.ra_in1k",
}
CALIBRATION_IMAGES = 8
NO_WEIGHTS_STATUS = 3


def image_shape(model: torch.nn.Module) -> tuple[int, ...]:
    return tuple(cast("dict[str, Any]", model.pretrained_cfg)["input_size"])


def seeded_model(name: str, seed: int) -> torch.nn.Module:
    """Random weights, with each batch norm's statistics measured on random images.

    With the initial statistics, activations vanish or explode with depth, and with the initial
    scales whole residual branches are zero. Either would hide a wrong kernel from a comparison.
    """
    torch.manual_seed(seed)
    model: torch.nn.Module = timm.create_model(name, pretrained=False)
    with torch.no_grad():
        for module in model.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.weight.uniform_(0.5, 1.5)
                module.bias.uniform_(0.0, 1.0)
                module.momentum = 1.0
        model.train()(torch.randn(CALIBRATION_IMAGES, *image_shape(model)))
    return model


def export(model: torch.nn.Module, path: Path, exporter: str, batch: int) -> None:
    """A batch of 0 is left symbolic."""
    # The dynamo exporter takes an extent of 1 for a constant, so the example must be larger.
    example = torch.zeros(batch or 2, *image_shape(model))
    dynamo = exporter == "dynamo"
    torch.onnx.export(
        model.eval(),
        (example,),
        str(path),
        input_names=["image"],
        output_names=["logits"],
        dynamo=dynamo,
        dynamic_shapes=({0: "batch"},) if dynamo and not batch else None,
        dynamic_axes=None if dynamo or batch else {"image": {0: "batch"}, "logits": {0: "batch"}},
        verbose=False,
    )


def note_weights(path: Path, weights: str) -> None:
    """Keeps the weights' origin in the file, so that a report on it can state that."""
    model = onnx.load(path, load_external_data=False)
    model.metadata_props.add(key="weights", value=weights)
    onnx.save(model, path)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", help=f"any timm model name, or one of {', '.join(SHORT_NAMES)}")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE")
    parser.add_argument("--exporter", choices=["dynamo", "torchscript"], default="dynamo")
    parser.add_argument("--batch", type=int, default=1, help="default 1; 0 leaves it symbolic")
    parser.add_argument("--seed", type=int, help="use seeded random weights and download nothing")
    arguments = parser.parse_args()
    arguments.model = SHORT_NAMES.get(arguments.model, arguments.model).removeprefix("timm/")
    if not timm.is_model(arguments.model):
        parser.error(f"timm has no model named {arguments.model}")
    if arguments.batch < 0:
        parser.error("--batch must not be negative")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    name = arguments.model
    if arguments.seed is not None:
        model = seeded_model(name, arguments.seed)
        weights = f"not pretrained: seed {arguments.seed}, calibrated batch norm"
    else:
        try:
            model = timm.create_model(name, pretrained=True)
        except (OSError, RuntimeError) as error:
            print(f"cannot get pretrained weights for {name}: {error}", file=sys.stderr)
            print("--seed 0 exports it with random weights instead", file=sys.stderr)
            return NO_WEIGHTS_STATUS
        weights = f"pretrained: timm/{name}"
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    export(model, arguments.output, arguments.exporter, arguments.batch)
    note_weights(arguments.output, weights)
    print(f"{arguments.output}: {name}, {arguments.exporter} exporter, {weights}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
