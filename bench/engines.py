"""Weir and ONNX Runtime, behind one way of running a model of one input and one output."""

import json
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime  # type: ignore[import-untyped, import-not-found, unused-ignore]
from numpy.typing import NDArray
from pairs import output_of

Tensor = NDArray[np.float32]


@dataclass(frozen=True)
class Result:
    logits: Tensor
    step_ms: list[float]
    whole_ms: float = 0  # of Weir's process, from its start to its end
    trace_bytes: int = 0


def relative_error(actual: Tensor, expected: Tensor) -> float:
    """The largest difference over the largest logit; infinite if they cannot be compared."""
    if actual.shape != expected.shape or not np.isfinite([actual, expected]).all():
        return float("inf")
    return float(np.abs(actual - expected).max() / np.abs(expected).max())


@dataclass(frozen=True)
class Weir:
    """A fresh `weir run` on the cpu backend."""

    build: Path
    threads: int
    traced: bool = True
    fused: bool = True

    def run(self, model: Path, image: Tensor, steps: int) -> Result:
        with tempfile.TemporaryDirectory(prefix="weir-bench-") as name:
            folder = Path(name)
            np.save(folder / "image.npy", image)
            command: list[object] = [self.build / "cli/weir", "run", model, "--json"]
            command += ["--device", "cpu", "--threads", self.threads, "--steps", steps]
            command += ["--input", f"image={folder / 'image.npy'}", "--output-dir", name]
            command += ["--trace", folder / "run.weir"] if self.traced else []
            command += [] if self.fused else ["--no-fusion"]
            start = time.perf_counter()
            output = output_of(command)
            whole_ms = (time.perf_counter() - start) * 1000
            trace_bytes = sum(path.stat().st_size for path in folder.glob("run.weir*"))
            logits = np.load(folder / "logits.npy")
            return Result(logits, json.loads(output)["step_ms"], whole_ms, trace_bytes)


@dataclass(frozen=True)
class OnnxRuntime:
    """A fresh session, with every graph optimisation or none. Its threads end with each run."""

    threads: int
    optimized: bool = True

    def run(self, model: Path, image: Tensor, steps: int) -> Result:
        levels = onnxruntime.GraphOptimizationLevel
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        options.graph_optimization_level = (
            levels.ORT_ENABLE_ALL if self.optimized else levels.ORT_DISABLE_ALL
        )
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        step_ms = []
        for _ in range(steps):
            start = time.perf_counter()
            (logits,) = session.run(["logits"], {"image": image})
            step_ms.append((time.perf_counter() - start) * 1000)
        return Result(logits, step_ms)

    @staticmethod
    def weights_of(model: Path) -> str:
        """Where the weights came from, as the export script noted it."""
        session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
        return str(session.get_modelmeta().custom_metadata_map.get("weights", "unknown"))
