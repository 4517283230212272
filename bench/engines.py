"""Weir and its peer, behind one way of running a model."""

import json
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime  # type: ignore[import-untyped, import-not-found, unused-ignore]
from numpy.typing import NDArray

Tensor = NDArray[np.float32]


@dataclass(frozen=True)
class Result:
    logits: Tensor
    step_ms: list[float]


@dataclass(frozen=True)
class Weir:
    """A fresh `weir run` on the cpu backend, recording a trace."""

    program: Path
    threads: int

    def run(self, model: Path, image: Tensor, steps: int) -> Result:
        with tempfile.TemporaryDirectory(prefix="weir-bench-") as name:
            folder = Path(name)
            np.save(folder / "image.npy", image)
            command = [str(self.program), "run", str(model), "--json", "--device", "cpu"]
            command += ["--threads", str(self.threads), "--steps", str(steps)]
            command += ["--input", f"image={folder / 'image.npy'}", "--output-dir", name]
            command += ["--trace", str(folder / "run.weir")]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode != 0:
                raise RuntimeError(f"weir run {model} failed:\n{done.stderr}{done.stdout}")
            return Result(np.load(folder / "logits.npy"), json.loads(done.stdout)["step_ms"])


@dataclass(frozen=True)
class OnnxRuntime:
    """A fresh session with every graph optimisation on. Its threads end with each run."""

    threads: int

    def run(self, model: Path, image: Tensor, steps: int) -> Result:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        step_ms = []
        for _ in range(steps):
            start = time.perf_counter()
            (logits,) = session.run(["logits"], {"image": image})
            step_ms.append((time.perf_counter() - start) * 1000)
        return Result(logits, step_ms)

    @staticmethod
    def version() -> str:
        return str(onnxruntime.__version__)

    @staticmethod
    def weights_of(model: Path) -> str:
        """Where the weights came from, as the export script noted it."""
        session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
        return str(session.get_modelmeta().custom_metadata_map.get("weights", "unknown"))
