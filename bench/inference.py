"""Imported image classifiers at batch 1, against ONNX Runtime."""

import statistics
from functools import partial

import numpy as np
from engines import OnnxRuntime, Tensor, Weir, relative_error
from models import EXPORTERS, NETWORKS, find_or_export
from pairs import Report, alternate, ratios, with_spread
from settings import Settings

MAX_ERROR = 1e-4
MIN_SPEED = {"resnet50": 1.0, "mobilenetv2": 0.75}
ACCURACY_IMAGES = 3
WARM_UP_STEPS = 5


def seeded_image(seed: int) -> Tensor:
    return np.random.default_rng(seed).standard_normal((1, 3, 224, 224), dtype=np.float32)


def compare_accuracy(settings: Settings, report: Report) -> None:
    weir, peer = Weir(settings.build, settings.threads), OnnxRuntime(settings.threads)
    models = [find_or_export(settings.models, n, e) for n in NETWORKS for e in EXPORTERS]
    report.table("Logits, against ONNX Runtime's", "Model", "Weights", "Relative error")
    for model in models:
        # The second step's logits are the ones compared, since it is the first to reuse anything.
        error = max(
            relative_error(weir.run(model, image, 2).logits, peer.run(model, image, 1).logits)
            for image in map(seeded_image, range(ACCURACY_IMAGES))
        )
        cells = model.stem, peer.weights_of(model), f"{error:.1e}"
        report.row(*cells, bound=f"at most {MAX_ERROR:.0e}", met=error <= MAX_ERROR)


def compare_speed(settings: Settings, report: Report) -> None:
    models = {network: find_or_export(settings.models, network, "dynamo") for network in NETWORKS}
    report.table("Inference at batch 1", "Model", "Weir, ms", "ONNX Runtime, ms", "Weir's speed")
    for network, model in models.items():
        work = model, seeded_image(0), WARM_UP_STEPS + (15 if settings.quick else 30)
        engines = {
            "weir": partial(Weir(settings.build, settings.threads).run, *work),
            "peer": partial(OnnxRuntime(settings.threads).run, *work),
        }
        results = alternate(engines, settings.rounds)
        error = max(relative_error(a.logits, b.logits) for a, b in zip(*results.values()))
        if error > MAX_ERROR:
            report.disagree(network, f"by {error:.1e}")
            continue
        ours, theirs = (
            [statistics.median(result.step_ms[WARM_UP_STEPS:]) for result in results[name]]
            for name in engines
        )
        cells = network, with_spread(ours, 1), with_spread(theirs, 1)
        report.at_least(MIN_SPEED[network], ratios(theirs, ours), *cells)
