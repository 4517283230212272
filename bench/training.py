"""Training steps, against PyTorch eager: speed, memory, and what the trace costs."""

import json
import os
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pairs import Report, alternate, output_of, outputs_of, ratios, with_spread
from settings import Settings

PYTORCH = [sys.executable, Path(__file__).with_name("pytorch_peer.py")]
WARM_UP_STEPS = 2
MEMORY_BATCH = 16
FIRST_LOSS_TOLERANCE = 1e-4  # relative
PROGRESS_TOLERANCE = 0.1  # of the loss's change over the first steps
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


@dataclass(frozen=True)
class Run:
    step_ms: float  # the median
    cpu_ms: float  # the mean for a step, over all threads
    losses: list[float]
    peak_mib: float

    @staticmethod
    def of(output: str) -> "Run":
        steps = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
        timed = steps[WARM_UP_STEPS:]
        return Run(
            statistics.median(step["ms"] for step in timed),
            (steps[-1]["cpu_ms"] - steps[WARM_UP_STEPS - 1]["cpu_ms"]) / len(timed),
            [float(step["loss"]) for step in steps[: WARM_UP_STEPS + 1]],
            steps[-1]["peak_kib"] / 1024,
        )

    def agrees_with(self, other: "Run") -> bool:
        """The later losses show that the gradients and the update are right too."""
        first, *later = (abs(a - b) for a, b in zip(self.losses, other.losses, strict=True))
        progress = abs(other.losses[-1] - other.losses[0])
        return first <= FIRST_LOSS_TOLERANCE * other.losses[0] and all(
            miss <= PROGRESS_TOLERANCE * progress for miss in later
        )


@dataclass(frozen=True)
class Work:
    settings: Settings
    model: str
    batch: int  # over all ranks
    steps: int
    ranks: int = 1

    @property
    def threads(self) -> int:
        return max(1, self.settings.threads // self.ranks)

    def files(self) -> tuple[Path, Path]:
        case = self.settings.scratch / f"{self.model}-{self.batch}.safetensors"
        weights = self.settings.scratch / f"{self.model}-weights.safetensors"
        if not case.exists():
            flags = ["--model", self.model, "--batch", self.batch]
            output_of([*PYTORCH, "write", *flags, "--case", case, "--weights", weights])
        return case, weights

    def weir_job(self, record: str | None, threads: int) -> tuple[list[object], dict[str, str]]:
        environment = {k: v for k, v in os.environ.items() if not k.startswith("WEIR_")}
        environment |= {"WEIR_DEVICE": "cpu", "WEIR_THREADS": str(threads)} | MPI_SETTINGS
        if record:
            for old in self.settings.scratch.glob(f"{record}.weir*"):
                old.unlink()
            trace = self.settings.scratch / f"{record}.weir"
            environment |= {"WEIR_TRACE": str(trace), "WEIR_RECORD": record}
        launcher = ["mpirun", "--bind-to", "none", "-np", self.ranks] if self.ranks > 1 else []
        program = self.settings.build / "bench/train"
        return [*launcher, program, *self.files(), WARM_UP_STEPS + self.steps], environment

    def run_weir(self) -> Run:
        return Run.of(output_of(*self.weir_job("meta", self.threads)))

    def run_pytorch(self, layout: str) -> Run:
        meeting = self.settings.scratch / "meeting"
        meeting.unlink(missing_ok=True)
        command = [*PYTORCH, "train", "--model", self.model, "--batch", self.batch]
        command += ["--steps", WARM_UP_STEPS + self.steps, "--threads", self.threads]
        command += ["--layout", layout, "--ranks", self.ranks, "--meet-at", meeting]
        environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
        jobs = [([*command, "--rank", rank], environment) for rank in range(self.ranks)]
        return Run.of(outputs_of(jobs)[0])


def times_of(runs: list[Run]) -> list[float]:
    return [run.step_ms for run in runs]


def race(work: Work, report: Report, least: float) -> tuple[float, dict[str, list[Run]]]:
    """Reports a row, and returns Weir's speed, which is 0 if the results differ, and the runs."""
    layouts = ["plain", "channels_last"] if work.model == "resnet50" else ["plain"]
    engines: dict[str, Callable[[], Run]] = {
        layout: partial(work.run_pytorch, layout) for layout in layouts
    }
    engines = {layouts[-1]: engines[layouts[-1]], "weir": work.run_weir} | engines
    runs = alternate(engines, work.settings.rounds)
    best = min(layouts, key=lambda layout: statistics.median(times_of(runs[layout])))
    name = f"{work.model}, batch {work.batch}"
    for ours, theirs in zip(runs["weir"], runs[best], strict=True):
        if not ours.agrees_with(theirs):
            report.disagree(name, f"losses {ours.losses} and {theirs.losses}")
            return 0, runs
    weir_ms, peer_ms = times_of(runs["weir"]), times_of(runs[best])
    speeds = ratios(peer_ms, weir_ms)
    peer = with_spread(peer_ms, 0) + (f", {best}" if len(layouts) > 1 else "")
    report.at_least(least, speeds, name, with_spread(weir_ms, 0), peer)
    return statistics.median(speeds), runs


def resnet_work(settings: Settings, batch: int, ranks: int = 1) -> Work:
    steps = max(2, 8 // batch) if settings.quick else max(3, 16 // batch)
    return Work(settings, "resnet50", batch, steps, ranks)


def start_table(report: Report, title: str) -> None:
    report.table(title, "Work", "Weir, ms", "PyTorch, ms", "Weir's speed")


def report_mean(report: Report, speeds: list[float], least: float) -> None:
    if all(speeds):
        report.at_least(least, [statistics.geometric_mean(speeds)], "Geometric mean", "", "")


def compare_resnet(settings: Settings, report: Report) -> None:
    start_table(report, "Training ResNet-50")
    races = {batch: race(resnet_work(settings, batch), report, 1.15) for batch in settings.batches}
    report_mean(report, [speed for speed, _ in races.values()], 1.3)
    if MEMORY_BATCH not in races:
        return
    peaks = {name: [run.peak_mib for run in runs] for name, runs in races[MEMORY_BATCH][1].items()}
    ours = peaks.pop("weir")
    theirs = min(peaks.values(), key=statistics.median)
    report.table("Peak resident memory", "Work", "Weir, MiB", "PyTorch, MiB", "Weir's share")
    cells = f"resnet50, batch {MEMORY_BATCH}", with_spread(ours, 0), with_spread(theirs, 0)
    report.at_most(0.7, ratios(ours, theirs), *cells)


def compare_ranks(settings: Settings, report: Report) -> None:
    start_table(report, "Training ResNet-50 on 2 ranks: MPI, against DDP on gloo")
    batches = sorted({batch + batch % 2 for batch in settings.batches})
    speeds = [race(resnet_work(settings, batch, 2), report, 1.2)[0] for batch in batches]
    report_mean(report, speeds, 1.2)


def compare_gpt(settings: Settings, report: Report) -> None:
    start_table(report, "Training a GPT of 4 layers, width 256 and sequence 128")
    race(Work(settings, "gpt", 8, 8 if settings.quick else 18), report, 1.2)


def compare_tracing(settings: Settings, report: Report) -> None:
    """The three runs take turns on one core, so a machine whose speed wanders slows all alike."""
    work = Work(settings, "resnet50", 4, 4 if settings.quick else 12)
    levels = {"meta": 1.01, "stats": 1.1}
    pinned = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    rounds = []
    for _ in range(settings.rounds):
        jobs = [work.weir_job(level, threads=1) for level in [None, *levels]]
        outputs = outputs_of([([*pinned, *command], env) for command, env in jobs])
        rounds.append([Run.of(output) for output in outputs])
    title = f"The trace's cost on ResNet-50 at batch {work.batch}, in CPU time for a step"
    report.table(title, "Record", "Traced, ms", "Untraced, ms", "Ratio")
    untraced = [runs[0].cpu_ms for runs in rounds]
    for index, (level, most) in enumerate(levels.items(), 1):
        traced = [runs[index].cpu_ms for runs in rounds]
        if any(runs[index].losses != runs[0].losses for runs in rounds):
            report.disagree(level, "the losses are not those of the untraced run")
            continue
        cells = level, with_spread(traced, 0), with_spread(untraced, 0)
        report.at_most(most, ratios(traced, untraced), *cells, digits=3)
