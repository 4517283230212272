"""Times `weir diagnose` against PyTorch's torchfrtrace on a large set of Flight Recorder dumps.

The set repeats one real all_reduce of DDP, labelled as NCCL's, in one group of all ranks. One rank
never enters the last. Both programs must name that rank. Run it with a Python that has PyTorch.
"""

import argparse
import json
import os
import pickle
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
REAL_DUMP = ROOT / "tests/formats/flight/data/ddp_short_input/trace_rank_0"
PREFIX = "trace_rank_"


class Pickler:
    """Writes what PyTorch's C++ pickler does, which remembers only strings and shared frames."""

    def __init__(self, shared: set[int]) -> None:
        self.out = bytearray(b"\x80\x02")
        self.shared = shared
        self.memo: dict[str | int, int] = {}

    def refer(self, short: bytes, long: bytes, slot: int) -> None:
        self.out += short + bytes([slot]) if slot < 256 else long + struct.pack("<I", slot)

    def put_number(self, number: int) -> None:
        for opcode, layout in (b"K", "<B"), (b"M", "<H"), (b"J", "<i"), (b"\x8a\x08", "<q"):
            bits = 8 * struct.calcsize(layout)
            least = 0 if layout.isupper() else -(1 << bits - 1)
            if least <= number < least + (1 << bits):
                self.out += opcode + struct.pack(layout, number)
                return

    def put_items(self, start: bytes, items: Any, end: bytes) -> None:
        self.out += start
        for item in items:
            self.put(item)
        self.out += end

    def put(self, value: Any) -> None:
        key = value if isinstance(value, str) else id(value)
        if key in self.memo:
            self.refer(b"h", b"j", self.memo[key])
            return
        if value is None or isinstance(value, bool):
            self.out += {None: b"N", True: b"\x88", False: b"\x89"}[value]
        elif isinstance(value, int):
            self.put_number(value)
        elif isinstance(value, str):
            self.out += b"X" + struct.pack("<I", len(value.encode())) + value.encode()
        elif isinstance(value, dict):
            self.put_items(b"}(", (each for pair in value.items() for each in pair), b"u")
        elif isinstance(value, tuple):
            self.put_items(b"", value, b"\x86")
        else:
            self.put_items(b"](", value, b"e")
        if isinstance(value, str) or key in self.shared:
            self.memo[key] = len(self.memo)
            self.refer(b"q", b"r", self.memo[key])


def write_dumps(folder: Path, ranks: int, count: int, culprit: int) -> None:
    real = pickle.loads(REAL_DUMP.read_bytes())
    model = real["entries"][-2]
    group = {"name": "0", "desc": "default_pg", "ranks": str(list(range(ranks)))}
    for rank in range(ranks):
        made = count - (rank == culprit)
        entries = [
            model
            | {
                "record_id": index,
                "collective_seq_id": index + 1,
                "op_id": index + 1,
                "profiling_name": "nccl:all_reduce",
                "time_created_ns": model["time_created_ns"] + index * 10**7 + rank * 1000,
                "retired": index < count - 1,
                "state": "completed" if index < count - 1 else "scheduled",
            }
            for index in range(made)
        ]
        status = {
            "last_enqueued_collective": made,
            "last_started_collective": -1,
            "last_completed_collective": count - 1,
        }
        dump = real | {"pg_config": {"0": group}, "pg_status": {"0": status}, "entries": entries}
        pickler = Pickler({id(dump), *map(id, model["frames"])})
        pickler.put(dump)
        (folder / f"{PREFIX}{rank}").write_bytes(pickler.out + b".")


@dataclass
class Run:
    seconds: float
    cpu_seconds: float
    peak_mib: float
    output: str
    status: int


def measure(command: list[str]) -> Run:
    """The peak is at least this script's own, which a child inherits."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Run(seconds, cpu_seconds, usage.ru_maxrss / 1024, output.read(), child.returncode)


def compare(weir: Path, folder: Path, culprit: int, rounds: int) -> None:
    analyser = Path(sys.executable).with_name("torchfrtrace")
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(measure([str(weir), "diagnose", "--json", str(folder)]))
        theirs.append(measure([str(analyser), "--prefix", PREFIX, str(folder)]))
        if [each["culprit_ranks"] for each in json.loads(ours[-1].output)["findings"]] != [
            [culprit]
        ]:
            sys.exit(f"Weir did not name rank {culprit}:\n{ours[-1].output}")
        if f"missing ranks: {{{culprit}}}" not in theirs[-1].output:
            sys.exit(f"torchfrtrace did not name rank {culprit}:\n{theirs[-1].output[-2000:]}")
    print(f"| Median of {rounds} | Weir | torchfrtrace | Ratio |\n|---|---|---|---|")
    for label, field in ("Seconds", "seconds"), ("CPU seconds", "cpu_seconds"), ("MiB", "peak_mib"):
        a, b = (statistics.median(getattr(run, field) for run in runs) for runs in (ours, theirs))
        print(f"| {label} | {a:.2f} | {b:.2f} | {b / a:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weir", type=Path, default=ROOT / "build/cli/weir")
    parser.add_argument("--ranks", type=int, default=128)
    parser.add_argument("--entries", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--dumps", type=Path, help="where to keep the set; one there is used as is")
    args = parser.parse_args()
    culprit = args.ranks * 3 // 5
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.dumps or Path(scratch)
        if not (folder / f"{PREFIX}0").exists():
            folder.mkdir(parents=True, exist_ok=True)
            write_dumps(folder, args.ranks, args.entries, culprit)
        compare(args.weir, folder, culprit, args.rounds)


if __name__ == "__main__":
    main()
