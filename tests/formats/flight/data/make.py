"""Make the dumps in this folder by running PyTorch on gloo, over the loopback interface.

usage: python make.py [CASE...]

The pickles are saved again by Python, with the folders taken out of the frames' file names.
The folder ddp_short_input is not made here: it is DDP on PyTorch 2.10, with one batch fewer on
rank 1, as PyTorch pickled it.
"""

import multiprocessing
import os
import pickle
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

STEPS = 4
QUIET_SECONDS = 6
Groups = list[list[int]]


@dataclass
class Case:
    world: int
    groups: Groups
    # Given the rank, the step and the rank's groups, returns those to reduce in.
    fault: Callable[[int, int, list[Any]], list[Any]]
    buffer: int = 2000
    timeout: int = 600
    batches: Callable[[int], int] = lambda rank: STEPS


def grid(rows: int, columns: int) -> Groups:
    across = [[row * columns + column for column in range(columns)] for row in range(rows)]
    return across + [list(ranks) for ranks in zip(*across)]


def at(
    ranks: set[int], when: int, change: Callable[[list[Any]], Any]
) -> Callable[[int, int, list[Any]], list[Any]]:
    return lambda rank, step, groups: change(groups) if rank in ranks and step == when else groups


def hang(_: list[Any]) -> None:
    threading.Event().wait()


CASES = {
    "healthy_grid": Case(6, grid(2, 3), lambda rank, step, groups: groups),
    "two_stuck": Case(6, grid(2, 3), at({1, 5}, 2, hang)),
    "stuck_at_first_step": Case(4, grid(2, 2), at({2}, 0, hang)),
    "stuck_in_small_buffer": Case(8, grid(2, 4), at({6}, 3, hang), buffer=3),
    "timed_out": Case(5, [], at({4}, 2, hang), timeout=4),
    "last_rank_dead": Case(4, grid(2, 2), at({3}, 2, lambda _: os._exit(1))),
    "middle_rank_dead": Case(6, grid(3, 2), at({2}, 3, lambda _: os._exit(1))),
    "pair_skips": Case(2, [], at({0}, 2, lambda groups: [])),
    "three_groups": Case(3, [[0, 1], [1, 2], [0, 2]], at({0}, 2, lambda groups: groups[::-1])),
    "short_input": Case(4, grid(2, 2), at(set(), 0, hang), batches=lambda rank: 3 + (rank != 2)),
}


def dump(path: Path) -> None:
    trace = pickle.loads(torch._C._distributed_c10d._dump_fr_trace(True, True, False))
    for entry in trace.get("entries", []):
        entry["frames"] = [
            each for each in entry["frames"] if "multiprocessing" not in each["filename"]
        ]
        for frame in entry["frames"]:
            _, found, rest = frame["filename"].rpartition("site-packages/")
            frame["filename"] = sys.intern(found + rest if found else Path(rest).name)
    path.write_bytes(pickle.dumps(trace))


def train(case: Case, rank: int, progress: Any) -> None:
    made = [(ranks, dist.new_group(ranks)) for ranks in case.groups]
    own = [group for ranks, group in made if rank in ranks] or [None]
    with progress.get_lock():
        progress[1] += 1
    for step in range(case.batches(rank)):
        for group in case.fault(rank, step, own):
            dist.all_reduce(torch.ones(8, 4), group=group)
            progress[0] = time.time()
        if not case.groups:
            dist.broadcast(torch.ones(2), src=0)
    dist.barrier()


def run_rank(case: Case, rank: int, store: str, folder: Path, progress: Any) -> None:
    os.environ.update(GLOO_SOCKET_IFNAME="lo", TORCH_FR_BUFFER_SIZE=str(case.buffer))
    dist.init_process_group(
        "gloo", f"file://{store}", timedelta(seconds=case.timeout), case.world, rank
    )

    def dump_when_quiet() -> None:
        while progress[1] < case.world:
            progress[0] = time.time()
            time.sleep(0.2)
        while time.time() - progress[0] < QUIET_SECONDS:
            time.sleep(0.2)
        dump(folder / f"rank{rank}")
        time.sleep(QUIET_SECONDS / 2)
        os._exit(0)

    watcher = threading.Thread(target=dump_when_quiet)
    watcher.start()
    try:
        train(case, rank, progress)
    except RuntimeError as error:
        print(f"rank {rank}: {error}"[:120])
    watcher.join()


def main() -> None:
    context = multiprocessing.get_context("fork")
    for name in sys.argv[1:] or CASES:
        folder = Path(__file__).parent / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        progress = context.Array("d", 2)  # when a call last returned; how many ranks are ready
        with tempfile.TemporaryDirectory() as scratch:
            ranks = [
                context.Process(
                    target=run_rank, args=(CASES[name], rank, f"{scratch}/store", folder, progress)
                )
                for rank in range(CASES[name].world)
            ]
            for process in ranks:
                process.start()
            for process in ranks:
                process.join()


if __name__ == "__main__":
    main()
