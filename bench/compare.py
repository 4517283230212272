"""Compares `weir run --trace` on the cpu backend with ONNX Runtime, for accuracy and for speed.

Exits with 1 if a figure misses its bound, and with 2 if something cannot be run.
"""

import argparse
import os
import platform
import statistics
import sys
from pathlib import Path

import numpy as np
from engines import OnnxRuntime, Tensor, Weir
from models import EXPORTERS, NETWORKS, ROOT, find_or_export

MAX_ERROR = 1e-4
MIN_SPEED = 0.75
ACCURACY_IMAGES = 3
WARM_UP_STEPS = 5


def seeded_image(seed: int) -> Tensor:
    return np.random.default_rng(seed).standard_normal((1, 3, 224, 224), dtype=np.float32)


def relative_error(actual: Tensor, expected: Tensor) -> float:
    """The largest difference over the largest logit; infinite if they cannot be compared."""
    if actual.shape != expected.shape or not np.isfinite([actual, expected]).all():
        return float("inf")
    return float(np.abs(actual - expected).max() / np.abs(expected).max())


def verdict(passed: bool) -> str:
    return "ok" if passed else "MISSED"


def check_accuracy(weir: Weir, peer: OnnxRuntime, model: Path) -> bool:
    # The second step's logits are the ones compared, since it is the first to reuse anything.
    error = max(
        relative_error(weir.run(model, image, 2).logits, peer.run(model, image, 1).logits)
        for image in map(seeded_image, range(ACCURACY_IMAGES))
    )
    passed = error <= MAX_ERROR
    print(f"| {model.stem} | {peer.weights_of(model)} | {error:.1e} | {verdict(passed)} |")
    return passed


def with_spread(values: list[float], digits: int) -> str:
    low, median, high = statistics.quantiles(values, n=4, method="inclusive")
    return f"{median:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def check_speed(weir: Weir, peer: OnnxRuntime, model: Path, rounds: int, steps: int) -> bool:
    image = seeded_image(0)
    times: dict[Weir | OnnxRuntime, list[float]] = {weir: [], peer: []}
    for index in range(rounds):
        logits = {}
        for engine in list(times)[:: 1 if index % 2 == 0 else -1]:
            result = engine.run(model, image, WARM_UP_STEPS + steps)
            times[engine].append(statistics.median(result.step_ms[WARM_UP_STEPS:]))
            logits[engine] = result.logits
        if relative_error(logits[weir], logits[peer]) > MAX_ERROR:
            print(f"| {model.stem} | | | the results differ | {verdict(False)} |")
            return False
    ratios = [theirs / ours for ours, theirs in zip(times[weir], times[peer], strict=True)]
    passed = statistics.median(ratios) >= MIN_SPEED
    print(
        f"| {model.stem} | {with_spread(times[weir], 1)} | {with_spread(times[peer], 1)} "
        f"| {with_spread(ratios, 2)} | {verdict(passed)} |"
    )
    return passed


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run [--python PYTHON]", description=__doc__)
    add = parser.add_argument
    add("--weir", type=Path, default=ROOT / "build/cli/weir", help="default build/cli/weir")
    add("--models", type=Path, default=ROOT / ".cache/models", help="missing ones are exported")
    add("--only", choices=["accuracy", "speed"])
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="default all cores")
    add("--rounds", type=int, default=9, help="pairs of timed runs; default 9")
    add("--steps", type=int, default=30, help="timed steps in a run; default 30")
    arguments = parser.parse_args()
    if arguments.threads < 1 or arguments.steps < 1 or arguments.rounds < 2:
        parser.error("it takes at least 1 thread, 1 step and 2 rounds")
    if not os.access(arguments.weir, os.X_OK):
        parser.error(f"{arguments.weir} is not a program; build Weir first, or give --weir")
    return arguments


def compare(arguments: argparse.Namespace) -> bool:
    weir = Weir(arguments.weir.resolve(), arguments.threads)
    peer = OnnxRuntime(arguments.threads)
    folder = arguments.models.resolve()
    models = {(n, e): find_or_export(folder, n, e) for n in NETWORKS for e in EXPORTERS}
    print(f"{processor()}, threads: {arguments.threads}, ONNX Runtime {peer.version()}")
    passed = []
    if arguments.only != "speed":
        print(f"\n| Model | Weights | Relative error | At most {MAX_ERROR:.0e} |\n{'|---' * 4}|")
        passed += [check_accuracy(weir, peer, model) for model in models.values()]
    if arguments.only != "accuracy":
        print(f"\nBatch 1: median (quartiles) of {arguments.rounds} rounds\n")
        print(f"| Model | Weir, ms | ONNX Runtime, ms | Weir's speed | At least {MIN_SPEED} |")
        print(f"{'|---' * 5}|")
        passed += [
            check_speed(weir, peer, models[network, "dynamo"], arguments.rounds, arguments.steps)
            for network in NETWORKS
        ]
    return all(passed)


def main() -> int:
    try:
        return 0 if compare(parse_arguments()) else 1
    except RuntimeError as error:
        print(error, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
