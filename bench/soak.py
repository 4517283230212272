"""Trains a small job on two ranks for a million steps with --trace-last, and watches the memory of
the process and the size of the trace's files.

It fails if the peak of either, over the last quarter of the run, is well above that over the
second. It needs only Python's standard library.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import jobs
from flight import ROOT

MIB = 2**20
# A leak of 4 bytes a step would pass this in memory. The log's size depends on the writer's pace.
SLACK = {"memory": 2 * MIB, "disk": 8 * MIB}


def look(pid: int, folder: Path) -> dict[str, int]:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return {
        "memory": pages * os.sysconf("SC_PAGE_SIZE"),
        "disk": sum(each.stat().st_size for each in folder.glob("run.weir*")),
    }


def watch(command: list[str | Path], folder: Path) -> list[dict[str, int]]:
    samples = []
    with subprocess.Popen(command) as child:
        while child.returncode is None:
            with contextlib.suppress(FileNotFoundError):  # side files go at the end
                samples.append(look(child.pid, folder))
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(0.5)
    if child.returncode != 0:
        sys.exit("The run failed.")
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weir", type=Path, default=ROOT / "build/cli/weir")
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--record", default="meta")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        job, trace = folder / "job.pbtxt", folder / "run.weir"
        jobs.write_model(job, 1)
        flags = f"--steps {args.steps} --record {args.record} --trace-last 100"
        flags += " --ranks 2 --parallel data --train --loss mse"
        samples = watch([args.weir, "run", job, "--trace", trace, *flags.split()], folder)
        shown = json.loads(subprocess.check_output([args.weir, "show", "--json", trace]))
        print(f"The closed trace has {trace.stat().st_size / MIB:.2f} MiB.")
    if shown["steps"] != args.steps or len(samples) < 8:
        sys.exit(f"{shown['steps']} steps and {len(samples)} samples are too few to judge by.")
    quarters = [samples[len(samples) * i // 4 : len(samples) * (i + 1) // 4] for i in range(4)]
    peaks = {key: [max(each[key] for each in part) for part in quarters] for key in SLACK}
    print("| Peak MiB in quarter | 1 | 2 | 3 | 4 |\n|---|---|---|---|---|")
    for key, row in peaks.items():
        print(f"| {key} |", " | ".join(f"{peak / MIB:.1f}" for peak in row), "|")
    for key, row in peaks.items():
        if row[3] > row[1] + SLACK[key]:
            sys.exit(f"The {key} grew.")


if __name__ == "__main__":
    main()
