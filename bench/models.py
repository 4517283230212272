"""The ONNX models that the benchmarks run."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NETWORKS = ("resnet50", "mobilenetv2")
EXPORTERS = ("dynamo", "torchscript")
NO_WEIGHTS_STATUS = 3  # of samples/export_onnx.py


def find_or_export(folder: Path, network: str, exporter: str) -> Path:
    """Uses seeded weights where pretrained ones cannot be had; the file says which it holds."""
    path = folder / f"{network}-{exporter}.onnx"
    if path.exists():
        return path
    command = [sys.executable, str(ROOT / "samples" / "export_onnx.py"), network]
    command += ["--exporter", exporter, "--output", str(path)]
    status = subprocess.run(command, stdout=sys.stderr, check=False).returncode
    if status == NO_WEIGHTS_STATUS:
        status = subprocess.run([*command, "--seed=0"], stdout=sys.stderr, check=False).returncode
    if status != 0:
        raise RuntimeError(f"cannot export {path}")
    return path
