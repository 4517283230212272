"""ResNet-50's training step on a GPU, beside PyTorch eager at the same precision.

The GPU bundle's verify runs this. It exits with 1 if the two disagree on the losses.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import pytorch_peer
import torch
from pairs import output_of
from torch.nn import functional
from training import WARM_UP_STEPS, Run

# TF32 keeps 10 bits of each factor, through 50 layers, in both engines.
TF32_LOSS_TOLERANCE = 0.02


def run_pytorch(device: str, batch: int, layout: torch.memory_format, steps: int) -> Run:
    """As in bench/train, the batch is on the device already and each step is waited for."""
    case = pytorch_peer.make_case("resnet50", batch)
    model = case.model.to(device, memory_format=layout)  # type: ignore[call-overload, unused-ignore]
    x, labels = case.x[0].to(device, memory_format=layout), case.labels[0].to(device)
    update, times, losses = case.make_update(model), [], []
    for _ in range(steps):
        start = time.perf_counter()
        model.zero_grad()
        loss = functional.cross_entropy(model(x), labels)
        loss.backward()
        update()
        if x.is_cuda:
            torch.cuda.synchronize()
        times.append((time.perf_counter() - start) * 1000)
        losses.append(loss.item())
    return Run(statistics.median(times[WARM_UP_STEPS:]), 0, losses[: WARM_UP_STEPS + 1], 0)


def agree(ours: Run, theirs: Run, tf32: bool) -> bool:
    if not tf32:
        return ours.agrees_with(theirs)
    pairs = zip(ours.losses, theirs.losses, strict=True)
    return all(abs(a - b) <= TF32_LOSS_TOLERANCE * b for a, b in pairs)


def compare(args: argparse.Namespace, folder: Path, batch: int, tf32: bool) -> bool:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = tf32
    steps = WARM_UP_STEPS + args.steps
    command = [args.build / "bench/train", folder / "case", folder / "weights", steps]
    settings = os.environ | {"WEIR_DEVICE": args.device, "WEIR_CUDA_TF32": str(int(tf32))}
    trace = {"WEIR_TRACE": str(folder / f"{batch}-{tf32}.weir")}
    traced = Run.of(output_of(command, settings | trace))
    layouts = (torch.contiguous_format, torch.channels_last)
    peers = [run_pytorch(args.device, batch, layout, steps) for layout in layouts]
    peer = min(peers, key=lambda run: run.step_ms)
    untraced = Run.of(output_of(command, settings))
    work = f"{'tf32' if tf32 else 'f32'}, batch {batch}"
    if not (agree(traced, peer, tf32) and agree(untraced, peer, tf32)):
        print(f"  {work}: the losses {traced.losses} and {untraced.losses} are not {peer.losses}")
        return False
    print(
        f"  {work}: Weir, traced, {traced.step_ms:.2f} ms; "
        f"PyTorch takes {peer.step_ms / traced.step_ms:.2f} times that, "
        f"and the trace {traced.step_ms / untraced.step_ms - 1:+.1%}",
        flush=True,
    )
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 2, 4, 8, 16])
    args = parser.parse_args()
    outcomes = []
    with tempfile.TemporaryDirectory(prefix="weir-training-") as name:
        folder = Path(name)
        for batch in args.batches:
            files = {"case": folder / "case", "weights": folder / "weights"}
            pytorch_peer.write(argparse.Namespace(model="resnet50", batch=batch, **files))
            for tf32 in (False, True) if args.device == "cuda" else (False,):
                outcomes.append(compare(args, folder, batch, tf32))
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
