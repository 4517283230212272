"""Runs `weir` on inputs of one size and of ten times that, and compares CPU time and peak memory.

It fails if either grows by more than twice that. It needs only Python's standard library.
"""

import argparse
import contextlib
import multiprocessing
import shlex
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import jobs
from flight import ROOT, Run, measure, write_dumps

WORST_GROWTH = 20
TRAIN = "--train --loss mse --clip-norm 1 --optimizer adamw"


@dataclass
class Case:
    """`write` makes the input, `in`, for a size N. The commands run in turn, with N filled in."""

    name: str
    size: int
    write: Callable[[Path, int], None]
    commands: list[str]


def dumps(path: Path, ranks: int, entries: int) -> None:
    path.mkdir()
    write_dumps(path, ranks, entries, culprit=1)


CASES = [
    Case(
        "blocks of 4 ops",
        2500,
        jobs.write_model,
        [
            "convert in -o job.pb",
            "check job.pb",
            f"check in {TRAIN}",
            f"run in --parallel data --ranks 2 {TRAIN} --record stats",
            "convert in --plan -o plan.pbtxt",
            "check plan.pbtxt",
            "run in --steps 2 --record stats --trace run.weir --checkpoint saved",
            "diagnose run.weir",
            "show run.weir",
            "diff run.weir run.weir",
        ],
    ),
    Case(
        "readers of a tensor",
        3000,
        lambda path, n: jobs.write_job(path, jobs.fan(n)),
        ["check in", f"check in {TRAIN}", "check in --micro-batches 2"],
    ),
    Case(
        "inputs and outputs",
        1000,
        lambda path, n: jobs.write_job(path, jobs.ports(n)),
        ["check in", "run in --trace run.weir", "diagnose run.weir"],
    ),
    Case(
        "ranks, checked",
        128,
        lambda path, n: jobs.write_job(path, jobs.blocks(50, rows=n)),
        [
            f"check in --parallel data --ranks N {TRAIN}",
            "check in --parallel data --ranks N --queue-everywhere",
            f"convert in --parallel data --ranks N {TRAIN} --plan -o plan.pb",
            "check plan.pb",
        ],
    ),
    Case(
        "stages of a pipeline",
        100,
        lambda path, n: jobs.write_job(path, jobs.blocks(4 * n)),
        [
            f"check in --parallel pipeline --ranks N --micro-batches 8 {TRAIN}",
            "check in --parallel pipeline --ranks N --queue-everywhere",
        ],
    ),
    Case(
        "ranks, run",
        16,
        lambda path, n: jobs.write_model(path, 50, rows=n),
        [
            "run in --parallel data --ranks N --steps 5 --record stats --trace run.weir",
            "diagnose run.weir",
            "show run.weir",
        ],
    ),
    Case(
        "micro-batches",
        200,
        lambda path, n: jobs.write_job(path, jobs.blocks(50, rows=n)),
        [f"check in --parallel pipeline --ranks 4 --micro-batches N {TRAIN}"],
    ),
    Case(
        "steps",
        1000,
        lambda path, _: jobs.write_model(path, 5),
        [
            "run in --parallel data --ranks 2 --steps N --record stats --trace run.weir",
            "diagnose run.weir",
            "show run.weir",
            "diff run.weir run.weir",
            "convert run.weir -o run.json",
        ],
    ),
    Case("entries of 4 dumps", 2000, lambda path, n: dumps(path, 4, n), ["diagnose in"]),
    Case("dumps of 100 entries", 64, lambda path, n: dumps(path, n, 100), ["diagnose in"]),
    Case("ONNX nodes", 10000, jobs.write_onnx, ["check in --device reference"]),
    Case("OneFlow ops", 10000, jobs.write_oneflow, ["show in"]),
    Case("scheduled ranks", 64, lambda path, n: jobs.write_schedule(path, n, 32), ["check in"]),
    Case("scheduled batches", 256, lambda path, n: jobs.write_schedule(path, 8, n), ["check in"]),
    Case(
        "rows of a tensor",
        500_000,
        lambda path, n: jobs.write_model(path, 1, rows=n),
        ["run in --output-dir out", "run in --input x0=out/yx1.npy"],
    ),
]


def run_case(weir: Path, case: Case, size: int) -> list[Run]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        # In a child, since the commands inherit this process's peak memory.
        writer = multiprocessing.get_context("fork").Process(
            target=case.write, args=(Path("in"), size)
        )
        writer.start()
        writer.join()
        runs = []
        for command in case.commands:
            words = [str(size) if word == "N" else word for word in shlex.split(command)]
            runs.append(measure([str(weir), *words]))
            if runs[-1].status not in (0, 1):
                sys.exit(f"{case.name}: `{command}` failed:\n{runs[-1].output[-2000:]}")
        return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weir", type=Path, default=ROOT / "build/cli/weir")
    parser.add_argument("--only", default="", help="the cases whose names hold this")
    parser.add_argument("--scale", type=int, default=1, help="start from this many times the size")
    args = parser.parse_args()
    print("| N | Command | CPU seconds | Growth | Peak MiB | Growth |\n|---|---|---|---|---|---|")
    worst = 0.0
    for case in (each for each in CASES if args.only in each.name):
        size = case.size * args.scale
        runs = (run_case(args.weir.resolve(), case, each) for each in (size, 10 * size))
        for command, small, large in zip(case.commands, *runs, strict=True):
            time, memory = large.cpu_seconds / small.cpu_seconds, large.peak_mib / small.peak_mib
            worst = max(worst, time, memory)
            print(
                f"| {size:,} {case.name} | `{command.replace(TRAIN, '--train')}` "
                f"| {small.cpu_seconds:.2f}, {large.cpu_seconds:.2f} | {time:.1f} "
                f"| {small.peak_mib:.0f}, {large.peak_mib:.0f} | {memory:.1f} |",
                flush=True,
            )
    if worst > WORST_GROWTH:
        sys.exit(f"Something grew {worst:.0f}-fold.")


if __name__ == "__main__":
    main()
