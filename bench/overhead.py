"""What an op costs when it does next to nothing: a chain of additions of four floats."""

import json
import statistics
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
from engines import OnnxRuntime, Tensor, Weir
from onnx import helper, numpy_helper
from pairs import Report, alternate, output_of, ratios, with_spread
from settings import Settings
from training import PYTORCH

OPS = 1000
TERM = np.array([1, -2, 0.5, 4], dtype=np.float32)  # every partial sum is exact
START = np.zeros_like(TERM)
# The profiler keeps everything in memory, so it is given fewer.
PROFILED_STEPS = 200


def write_chain(folder: Path) -> Path:
    names = ["image", *(f"sum{index}" for index in range(1, OPS)), "logits"]
    nodes = [helper.make_node("Add", [a, "term"], [b]) for a, b in pairwise(names)]
    first, last = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, TERM.shape)
        for name in (names[0], names[-1])
    )
    graph = helper.make_graph(
        nodes, "chain", [first], [last], [numpy_helper.from_array(TERM, "term")]
    )
    path = folder / "chain.onnx"
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path
    )
    return path


def check(result: Tensor, engine: str) -> None:
    if not np.array_equal(result, TERM * OPS):
        raise RuntimeError(f"{engine} gave {result} for the chain, not {TERM * OPS}")


def compare_untraced(settings: Settings, report: Report, model: Path) -> None:
    def timer(engine: Weir | OnnxRuntime) -> Callable[[], float]:
        def nanoseconds() -> float:
            result = engine.run(model, START, 1000)
            check(result.logits, type(engine).__name__)
            return statistics.median(result.step_ms) * 1e6 / OPS

        return nanoseconds

    engines = {
        "weir": timer(Weir(settings.build, settings.threads, traced=False, fused=False)),
        "peer": timer(OnnxRuntime(settings.threads, optimized=False)),
    }
    ours, theirs = alternate(engines, settings.rounds).values()
    cells = "No trace; ONNX Runtime; ns", with_spread(ours, 0), with_spread(theirs, 0)
    report.at_least(3, ratios(theirs, ours), *cells)


def compare_traced(settings: Settings, report: Report, model: Path) -> None:
    steps = 10_000_000 // OPS

    def weir() -> tuple[float, float]:
        """Of the whole process, so that finishing the trace counts too."""
        result = Weir(settings.build, settings.threads, fused=False).run(model, START, steps)
        check(result.logits, "Weir")
        return result.whole_ms * 1e6 / (steps * OPS), result.trace_bytes / (steps * OPS)

    def pytorch() -> tuple[float, float]:
        flags = ["--threads", settings.threads, "--ops", OPS, "--steps", PROFILED_STEPS]
        cost = json.loads(output_of([*PYTORCH, "profile-chain", *flags, "--term", *TERM]))
        check(np.array(cost["result"], dtype=np.float32), "PyTorch")
        return cost["ns"], cost["bytes"]

    ours, theirs = alternate({"weir": weir, "peer": pytorch}, settings.rounds).values()
    (our_ns, our_bytes), (their_ns, their_bytes) = zip(*ours), zip(*theirs)
    cells = "Traced; PyTorch's profiler; ns", with_spread(our_ns, 0), with_spread(their_ns, 0)
    report.at_least(5, ratios(their_ns, our_ns), *cells)
    cells = (
        "Traced; PyTorch's profiler; bytes",
        with_spread(our_bytes, 1),
        with_spread(their_bytes, 0),
    )
    report.row(*cells, "", bound="under 40 bytes", met=statistics.median(our_bytes) < 40)


def compare_overhead(settings: Settings, report: Report) -> None:
    model = write_chain(settings.scratch)
    title = f"Each op of a chain of {OPS:,}, unfused"
    report.table(title, "Trace; peer; unit", "Weir", "Peer", "Weir's speed")
    compare_untraced(settings, report, model)
    compare_traced(settings, report, model)
