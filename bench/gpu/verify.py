#!/usr/bin/env python3
"""Verifies and measures Weir on this machine's GPU. scripts/gpu-bundle packs it as `verify`.

It runs the kernel tests, the same under compute-sanitizer, ResNet-50 and MobileNetV2 against ONNX
Runtime, gradients against PyTorch, ranks on as many GPUs as there are, and ResNet-50's speed in
training and inference beside PyTorch. The weights are seeded, so it needs no network.
"""

import argparse
import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime  # type: ignore[import-not-found, import-untyped, unused-ignore]
import timm  # type: ignore[import-not-found, unused-ignore]
import torch  # type: ignore[import-not-found, unused-ignore]
from numpy.typing import NDArray
from torch.fx.experimental.optimization import fuse  # type: ignore[import-not-found, unused-ignore]

Tensor = NDArray[np.float32]

BUNDLE = Path(__file__).resolve().parent
PARTS = ("kernels", "sanitizer", "logits", "gradients", "ranks", "training", "speed")
SANITIZERS = ("memcheck", "racecheck", "synccheck")
MODELS = ("resnet50", "mobilenetv2")
# The largest relative error of the logits. TF32 keeps 10 bits of each factor, through 50 layers.
TOLERANCES = {"f32": 1e-4, "tf32": 5e-2, "deterministic": 1e-4}
PATIENCE_SECONDS = 300


class CheckError(Exception):
    """A check did not pass; the others still run."""


def library_path() -> str:
    """The bundle's libraries, then PyTorch's CUDA wheels so that both use the same cuDNN."""
    folders = [BUNDLE / "lib"]
    wheels = importlib.util.find_spec("nvidia")
    for root in (wheels.submodule_search_locations or []) if wheels else []:
        folders += sorted(Path(root).glob("*/lib"))
    folders.append(toolkit() / "lib64")
    return os.pathsep.join(filter(None, [*map(str, folders), os.getenv("LD_LIBRARY_PATH")]))


def toolkit() -> Path:
    return Path(os.getenv("CUDA_HOME", "/usr/local/cuda"))


def execute(command: Iterable[object], status: int = 0, /, **variables: str) -> str:
    """What the command prints; if it is meant to fail with `status`, to standard error."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words,
            env=os.environ | {"LD_LIBRARY_PATH": library_path()} | variables,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CheckError(str(error)) from error
    if done.returncode != status:
        output = (done.stdout + done.stderr)[-2000:]
        raise CheckError(f"{' '.join(words)} exited with {done.returncode}\n{output}")
    return done.stderr if status else done.stdout


def compare(actual: Tensor, expected: Tensor, tolerance: float) -> str:
    if actual.shape != expected.shape:
        raise CheckError(f"the shape is {actual.shape}, not {expected.shape}")
    error = np.linalg.norm(actual - expected) / np.linalg.norm(expected)
    if not error <= tolerance:
        raise CheckError(f"relative error {error:.1e}, above {tolerance:.0e}")
    return f"relative error {error:.1e}"


def images(batch: int) -> Tensor:
    return np.random.default_rng(0).standard_normal((batch, 3, 224, 224), dtype=np.float32)


@dataclass(frozen=True)
class Session:
    device: str
    folder: Path
    steps: int
    rounds: int

    def model(self, name: str) -> Path:
        return self.folder / f"{name}.onnx"

    def export(self, name: str) -> str:
        options = ["--seed", "0", "--batch", "0", "--exporter", "torchscript"]
        execute([sys.executable, BUNDLE / "export_onnx.py", name, "-o", self.model(name), *options])
        return "seeded weights"

    def test(self, program: str) -> str:
        output = execute([BUNDLE / "tests" / program], WEIR_TEST_DEVICES=self.device)
        skipped = [line for line in output.splitlines() if "SKIPPED" in line.upper()]
        return "; ".join([output.splitlines()[-1], *skipped[:1]])

    def sanitize(self, check: str, program: str) -> str:
        if self.device != "cuda":
            return "skipped: it needs the cuda device"
        tool = shutil.which("compute-sanitizer") or toolkit() / "bin" / "compute-sanitizer"
        # Failed calls are left to the tests, some of which provoke them.
        options = ["--tool", check, "--error-exitcode", "1", "--report-api-errors", "no"]
        if check != "memcheck":  # Weir's kernels only, whose parameters' types are in their names
            options += ["--kernel-name", "kns=weir_cuda"]
        output = execute(
            [tool, *options, BUNDLE / "tests" / program], WEIR_TEST_DEVICES="cuda", CK_FORK="no"
        )
        return output.splitlines()[-1].strip("= ")

    def weir(
        self, name: str, batch: int, mode: str, *flags: str, steps: int, trace: bool
    ) -> tuple[Tensor, list[float]]:
        """The logits, and each step's milliseconds."""
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            np.save(f"{scratch}/image.npy", images(batch))
            command = [BUNDLE / "cli" / "weir", "run", self.model(name), "--json"]
            command += ["--device", self.device, "--steps", str(steps), "--output-dir", scratch]
            command += ["--input", f"image={scratch}/image.npy", *flags]
            command += ["--trace", f"{scratch}/run.weir"] if trace else []
            output = execute(
                command,
                WEIR_CUDA_TF32=str(int(mode == "tf32")),
                WEIR_CUDA_DETERMINISTIC=str(int(mode == "deterministic")),
            )
            return np.load(f"{scratch}/logits.npy"), json.loads(output)["step_ms"]

    def expected(self, name: str, batch: int) -> Tensor:
        peer = onnxruntime.InferenceSession(self.model(name), providers=["CPUExecutionProvider"])
        return np.asarray(peer.run(["logits"], {"image": images(batch)})[0])

    def logits(self, name: str, mode: str) -> str:
        actual, _ = self.weir(name, 2, mode, steps=3, trace=True)
        outcome = compare(actual, self.expected(name, 2), TOLERANCES[mode])
        if mode != "deterministic":
            return outcome
        if not np.array_equal(actual, self.weir(name, 2, mode, steps=1, trace=False)[0]):
            raise CheckError("two runs differ")
        return f"{outcome}, and a second run is identical"

    def script(self, name: str, *flags: object) -> str:
        command = [sys.executable, BUNDLE / "bench" / name, "--build", BUNDLE, *flags]
        return "\n" + execute(command, WEIR_DEVICE=self.device).rstrip()

    def training_speed(self) -> str:
        steps = max(1, self.steps // 4)
        return self.script("gpu_training.py", "--device", self.device, "--steps", steps)

    def two_ranks(self, parallel: str) -> str:
        run = partial(self.weir, "resnet50", 4, "f32", steps=3, trace=True)
        actual, _ = run("--ranks", "2", "--parallel", parallel)
        return compare(actual, run()[0], TOLERANCES["f32"])

    def pipeline_sample(self) -> str:
        """It gives the reference backend's sums, and with its mistake the same deadlock."""
        sample = BUNDLE / "samples" / "pipeline_deadlock"
        sums, reports = [], []
        for device in (self.device, "reference"):
            lines = execute([sample], WEIR_DEVICE=device).splitlines()
            sums.append(np.array([line.split()[-1] for line in lines], dtype=np.float32))
            mistake = ["--queue-everywhere", "--no-check", "--trace", self.folder / "stuck.weir"]
            reports.append(execute([sample, *mistake], 1, WEIR_DEVICE=device).splitlines()[-1])
        if reports[0] != reports[1]:
            raise CheckError(f"it reports\n{reports[0]}\ninstead of\n{reports[1]}")
        outcome = compare(sums[0], sums[1], TOLERANCES["f32"])
        return f"{outcome}; {reports[0].removeprefix('error: ').partition(':')[0]}"

    def torch_steps(
        self, model: torch.nn.Module, batch: int, layout: torch.memory_format, graphed: bool
    ) -> list[float]:
        """As in `weir run`, the images are on the device already, and each step is waited for."""
        model.to(self.device, memory_format=layout)  # type: ignore[call-overload, unused-ignore]
        source = torch.from_numpy(images(batch)).to(self.device, memory_format=layout)
        milliseconds = []
        with torch.inference_mode():
            step = captured(partial(model, source)) if graphed else partial(model, source)
            for _ in range(self.steps):
                start = time.perf_counter()
                step()
                if source.is_cuda:
                    torch.cuda.synchronize()
                milliseconds.append((time.perf_counter() - start) * 1000)
        return milliseconds

    def torch_time(self, model: torch.nn.Module, batch: int, graphed: bool) -> float:
        layouts = (torch.contiguous_format, torch.channels_last)
        return min(steady(self.torch_steps(model, batch, each, graphed)) for each in layouts)

    def speed(self, model: torch.nn.Module, batch: int, mode: str) -> str:
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = mode == "tf32"
        folded, expected = fuse(model), self.expected("resnet50", batch)

        def weir_time(trace: bool) -> float:
            actual, milliseconds = self.weir("resnet50", batch, mode, steps=self.steps, trace=trace)
            compare(actual, expected, TOLERANCES[mode])
            return steady(milliseconds)

        timers: dict[str, Callable[[], float]] = {
            "Weir": partial(weir_time, trace=False),
            "Weir, traced": partial(weir_time, trace=True),
            "PyTorch eager": partial(self.torch_time, model, batch, graphed=False),
        }
        if self.device == "cuda":
            timers["PyTorch, graph"] = partial(self.torch_time, folded, batch, graphed=True)
        rounds = [{name: timer() for name, timer in timers.items()} for _ in range(self.rounds)]
        lines = ""
        for name in timers:
            ratio = statistics.median(each[name] / each["Weir"] for each in rounds)
            lines += f"\n  {name}: {spread([each[name] for each in rounds])}, ratio {ratio:.2f}"
        return f"the timed runs' logits are right{lines}"


def captured(step: Callable[[], object]) -> Callable[[], object]:
    """The step as one CUDA graph, which takes Python and the launches out of the timing."""
    step()  # cuDNN cannot be tuned during a capture
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    replay: Callable[[], object] = graph.replay
    return replay


def steady(milliseconds: list[float]) -> float:
    """The median step, leaving out the first quarter."""
    return statistics.median(milliseconds[len(milliseconds) // 4 :])


def spread(rounds: list[float]) -> str:
    extremes = f" ({min(rounds):.2f}-{max(rounds):.2f})" if len(rounds) > 1 else ""
    return f"{statistics.median(rounds):.2f} ms{extremes}"


def report(title: str, check: Callable[[], str]) -> bool:
    start, passed = time.perf_counter(), True
    try:
        outcome = check()
    except CheckError as error:
        outcome, passed = f"FAILED: {error}", False
    print(f"{title}: {outcome} [{time.perf_counter() - start:.0f} s]\n", end="", flush=True)
    return passed


def verify(session: Session, parts: list[str], workers: int) -> bool:
    """Checks run side by side. Timings come last, alone."""
    on_gpu = session.device == "cuda"
    programs = ["test-kernels", "test-cuda-gpu"]
    with ThreadPoolExecutor(workers) as pool:

        def start(title: str, check: Callable[..., str], *arguments: str) -> Callable[[], bool]:
            return pool.submit(report, title, partial(check, *arguments)).result

        needed = (
            MODELS if "logits" in parts else MODELS[:1] if {"ranks", "speed"} & {*parts} else ()
        )
        exports = [start(f"export {name}", session.export, name) for name in needed]
        checks = []
        for tool in SANITIZERS if "sanitizer" in parts else ():
            checks += [start(f"{tool} {each}", session.sanitize, tool, each) for each in programs]
        if "kernels" in parts:
            checks += [start(each, session.test, each) for each in [*programs, "test-cuda-host"]]
        if "gradients" in parts:
            checks.append(start("gradients and losses", session.script, "parity.py"))
        if "ranks" in parts:
            checks.append(start("test-cuda-training", session.test, "test-cuda-training"))
            checks.append(start("test-layouts", session.test, "test-layouts"))
            checks.append(start("pipeline_deadlock", session.pipeline_sample))
        exported = all(result() for result in exports)
        for mode in TOLERANCES if exported and "logits" in parts else ():
            if on_gpu or mode == "f32":
                checks += [start(f"{name} {mode}", session.logits, name, mode) for name in MODELS]
        for parallel in ("data", "pipeline") if exported and "ranks" in parts else ():
            checks.append(start(f"resnet50 on two ranks, {parallel}", session.two_ranks, parallel))
    outcomes = [exported, *(result() for result in checks)]
    if "training" in parts:
        outcomes.append(report("training resnet50", session.training_speed))
    if exported and "speed" in parts:
        model = timm.create_model("resnet50", zero_init_last=False).eval()
        for mode in ("f32", "tf32") if on_gpu else ("f32",):
            for batch in (1, 16):
                title = f"resnet50 {mode}, batch {batch}"
                outcomes.append(report(title, partial(session.speed, model, batch, mode)))
    return all(outcomes)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu rehearses")
    parser.add_argument("--steps", type=int, default=200, help="in each timing; default 200")
    parser.add_argument("--rounds", type=int, default=3, help="of each timing; default 3")
    arguments = parser.parse_args()
    if arguments.steps < 1 or arguments.rounds < 1:
        parser.error("--steps and --rounds must be positive")
    if arguments.device == "cpu":
        print("A rehearsal on the CPU: no figure below says anything about a GPU.")
    elif torch.cuda.is_available():
        gpus = torch.cuda.device_count()
        if gpus == 1:
            print("With one GPU, ranks share it through host memory: NCCL is not checked.")
        print(f"{gpus} x {torch.cuda.get_device_name()}, PyTorch {torch.__version__}", end=", ")
        print(f"cuDNN {torch.backends.cudnn.version()}")  # type: ignore[no-untyped-call, unused-ignore]
    else:
        parser.error("PyTorch finds no GPU here; --device cpu rehearses without one")
    with tempfile.TemporaryDirectory(prefix="weir-verify-") as folder:
        session = Session(arguments.device, Path(folder), arguments.steps, arguments.rounds)
        passed = verify(session, arguments.only, max(1, len(os.sched_getaffinity(0)) // 2))
    print("all passed" if passed else "FAILED")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
