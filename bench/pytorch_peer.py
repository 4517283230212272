"""PyTorch's side of the benchmarks. Each run is a process of its own, which prints JSON."""

import argparse
import dataclasses
import json
import os
import time
from pathlib import Path

import parity
import torch
from safetensors.torch import save_file
from torch import Tensor, distributed, nn, profiler
from torch.nn import functional

# So small that the loss on one batch falls smoothly, and can be compared from step to step.
SGD = {"lr": 1e-6, "momentum": 0.9, "weight_decay": 1e-4}


def make_case(model: str, batch: int) -> parity.Case:
    torch.manual_seed(0)
    if model == "gpt":
        return parity.gpt_case(small=False)
    case = parity.resnet_case(small=False)
    return dataclasses.replace(
        case,
        x=torch.randn(1, batch, *case.x.shape[2:]),
        labels=torch.randint(int(case.settings["classes"]), (1, batch)),
        settings=case.settings | SGD,
        make_update=lambda network: torch.optim.SGD(network.parameters(), **SGD).step,
    )


def status_kib(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))


def write(args: argparse.Namespace) -> None:
    """The files from which build/bench/train starts."""
    case = make_case(args.model, args.batch)
    save_file({k: v.contiguous() for k, v in parity.describe(case).items()}, args.case)
    save_file(parity.weights_of(case.model), args.weights)


def train(args: argparse.Namespace) -> None:
    """Prints what build/bench/train does."""
    case = make_case(args.model, args.batch)
    layout = torch.channels_last if args.layout == "channels_last" else torch.preserve_format
    model = case.model.to(memory_format=layout)
    if args.ranks > 1:
        distributed.init_process_group(
            "gloo", args.meet_at.as_uri(), rank=args.rank, world_size=args.ranks
        )
        model = nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
    update = case.make_update(model)
    for step in range(args.steps):
        x, labels = (
            data[step % len(data)].chunk(args.ranks)[args.rank] for data in (case.x, case.labels)
        )
        x = x.to(memory_format=layout)
        start = time.perf_counter()
        model.zero_grad()
        loss = functional.cross_entropy(model(x).flatten(0, -2), labels.flatten())
        loss.backward()
        update()
        ms = (time.perf_counter() - start) * 1000
        loss = loss.detach() / args.ranks
        if args.ranks > 1:
            distributed.all_reduce(loss)
        so_far = {"cpu_ms": time.process_time() * 1000, "peak_kib": status_kib("VmHWM")}
        print(json.dumps({"ms": ms, "loss": loss.item(), **so_far}), flush=True)
    if args.ranks > 1:
        # Skips gloo's teardown, in which a hang would lose the run.
        distributed.barrier()
        os._exit(0)


def profile_chain(args: argparse.Namespace) -> None:
    """The time and the memory that each op takes under the profiler, without ending it."""

    def chain(x: Tensor) -> Tensor:
        for _ in range(args.ops):
            x = torch.add(x, term)
        return x

    term = torch.tensor(args.term)
    chain(torch.zeros_like(term))
    with profiler.profile(activities=[profiler.ProfilerActivity.CPU], record_shapes=True):
        before, start = status_kib("VmRSS"), time.perf_counter()
        for _ in range(args.steps):
            result = chain(torch.zeros_like(term))
        seconds, grown = time.perf_counter() - start, status_kib("VmRSS") - before
    count = args.ops * args.steps
    cost = {"ns": seconds * 1e9 / count, "bytes": grown * 1024 / count}
    print(json.dumps(cost | {"result": result.tolist()}))


def main() -> None:
    jobs = {"write": write, "train": train, "profile-chain": profile_chain}
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("job", choices=jobs)
    add("--model", choices=["resnet50", "gpt"])
    add("--layout", choices=["plain", "channels_last"])
    add("--term", type=float, nargs="+")
    for name in ("--threads", "--batch", "--steps", "--ops", "--ranks"):
        add(name, type=int, default=1)
    add("--rank", type=int, default=0)
    for name in ("--case", "--weights", "--meet-at"):
        add(name, type=Path)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    jobs[args.job](args)


if __name__ == "__main__":
    main()
