"""Compares Weir's cpu backend, with its trace on, with PyTorch and ONNX Runtime.

Exits with 1 if a figure misses its bound or results differ, and with 2 if something cannot be run.
"""

import argparse
import os
import platform
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import inference
import overhead
import training
from models import ROOT
from pairs import Report
from settings import Settings

COMPARISONS = {
    "accuracy": inference.compare_accuracy,
    "inference": inference.compare_speed,
    "resnet": training.compare_resnet,
    "ranks": training.compare_ranks,
    "gpt": training.compare_gpt,
    "overhead": overhead.compare_overhead,
    "tracing": training.compare_tracing,
}


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run [--python PYTHON]", description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=ROOT / "build", help="default build")
    add("--models", type=Path, default=ROOT / ".cache/models", help="missing ones are exported")
    add("--only", choices=COMPARISONS, nargs="+", default=list(COMPARISONS))
    add("--quick", action="store_true", help="fewer rounds, steps and batches")
    add("--threads", type=positive, default=len(os.sched_getaffinity(0)), help="default all cores")
    add("--rounds", type=positive, help="of timed runs; default 5, or 2 if quick")
    add("--batches", type=positive, nargs="+", help="default 1 2 4 8 16, or 1 4 16 if quick")
    arguments = parser.parse_args()
    for program in ("cli/weir", "bench/train"):
        if not os.access(arguments.build / program, os.X_OK):
            parser.error(f"there is no {arguments.build / program}; build Weir, or give --build")
    return arguments


def compare(arguments: argparse.Namespace, scratch: Path) -> Report:
    settings = Settings(
        arguments.build.resolve(),
        arguments.models.resolve(),
        scratch,
        arguments.threads,
        arguments.rounds or (2 if arguments.quick else 5),
        arguments.quick,
        arguments.batches or ([1, 4, 16] if arguments.quick else [1, 2, 4, 8, 16]),
    )
    print(f"{processor()}; threads: {settings.threads}")
    print(f"PyTorch {version('torch')}, ONNX Runtime {version('onnxruntime')}")
    print(f"Medians (quartiles) of {settings.rounds} rounds; ratios are taken within a round")
    report = Report()
    for name in arguments.only:
        COMPARISONS[name](settings, report)
    return report


def main() -> int:
    arguments = parse_arguments()
    try:
        with tempfile.TemporaryDirectory(prefix="weir-bench-") as scratch:
            return 1 if compare(arguments, Path(scratch)).missed else 0
    except (RuntimeError, OSError) as error:
        print(error, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
