"""What every comparison is given."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    build: Path
    models: Path
    scratch: Path
    threads: int
    rounds: int
    quick: bool
    batches: list[int]
