"""Running engines in alternation, and printing what comes of it."""

import statistics
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

Outcome = TypeVar("Outcome")
PATIENCE_SECONDS = 600


def output_of(command: Sequence[object], environment: Mapping[str, str] | None = None) -> str:
    return outputs_of([(command, environment)])[0]


def outputs_of(jobs: Sequence[tuple[Sequence[object], Mapping[str, str] | None]]) -> list[str]:
    """Runs the commands side by side, each in its environment. If one fails, so do all."""
    started = [
        subprocess.Popen(list(map(str, command)), env=env, stdout=subprocess.PIPE, text=True)
        for command, env in jobs
    ]
    outputs = []
    try:
        for process, (command, _) in zip(started, jobs, strict=True):
            outputs.append(process.communicate(timeout=PATIENCE_SECONDS)[0])
            if process.returncode != 0:
                raise RuntimeError(f"{' '.join(map(str, command))} failed\n{outputs[-1]}")
    except subprocess.TimeoutExpired as late:
        raise RuntimeError(f"{late}\n{late.output!r}") from late
    finally:
        for process in started:
            process.kill()
            process.wait()
    return outputs


def alternate(
    engines: Mapping[str, Callable[[], Outcome]], rounds: int
) -> dict[str, list[Outcome]]:
    """Each round runs every engine once, in the opposite order to the round before."""
    outcomes: dict[str, list[Outcome]] = {name: [] for name in engines}
    for index in range(rounds):
        for name in list(engines)[:: 1 if index % 2 == 0 else -1]:
            outcomes[name].append(engines[name]())
    return outcomes


def ratios(above: Sequence[float], below: Sequence[float]) -> list[float]:
    return [a / b for a, b in zip(above, below, strict=True)]


def with_spread(values: Sequence[float], digits: int) -> str:
    median = f"{statistics.median(values):.{digits}f}"
    if len(values) == 1:
        return median
    low, _, high = statistics.quantiles(values, n=4, method="inclusive")
    return f"{median} ({low:.{digits}f} to {high:.{digits}f})"


@dataclass
class Report:
    """Markdown tables, whose last two columns are a bound and whether it is met."""

    missed: int = 0

    @staticmethod
    def table(title: str, *columns: str) -> None:
        print(f"\n{title}\n\n| {' | '.join(columns)} | Bound | |\n{'|---' * (len(columns) + 2)}|")

    def row(self, *cells: str, bound: str = "", met: bool = True) -> None:
        self.missed += not met
        verdict = "MISSED" if not met else "ok" if bound else ""
        print(f"| {' | '.join([*cells, bound, verdict])} |", flush=True)

    def at_least(self, least: float, values: Sequence[float], *cells: str) -> None:
        met = statistics.median(values) >= least
        self.row(*cells, with_spread(values, 2), bound=f"at least {least}", met=met)

    def at_most(self, most: float, values: Sequence[float], *cells: str, digits: int = 2) -> None:
        met = statistics.median(values) <= most
        self.row(*cells, with_spread(values, digits), bound=f"at most {most}", met=met)

    def disagree(self, work: str, detail: str) -> None:
        self.row(work, f"the results differ: {detail}", "", "", bound="the same", met=False)
