"""What span heads and decoding add to labels alone, on texts of 10,000 characters: the CAL paper's table 7.

python -m benchmarks.span_cost DATA
"""

import argparse
import asyncio
import time
from itertools import islice
from pathlib import Path
from statistics import median

import numpy as np
import onnx

from benchmarks.agreement import session_of
from benchmarks.held_out import comments, long_posts
from showcause_models.backend import WindowOutput
from showcause_models.bundle import GRAPH, Bundle
from showcause_models.calibration import calibrate
from showcause_models.embedded import EXIT_BELOW, EmbeddedBackend
from showcause_models.normalise import normalise
from showcause_models.scorer import Scorer

ROUNDS = {1: 21, 5: 7, 10: 5}
NOTHING = np.zeros(0, np.float32)


class LabelsOnly(EmbeddedBackend):
    """The same batches, through a graph from which all but the scores was cut."""

    def __init__(self, bundle):
        super().__init__(bundle, threads=1)
        cutter = onnx.utils.Extractor(onnx.load(bundle.folder / GRAPH))
        self._session = session_of(cutter.extract_model(["ids", "length", EXIT_BELOW], ["scores"]), 1)

    def _run(self, job, exits):
        bars = {EXIT_BELOW: self._bars if exits else np.zeros_like(self._bars)}
        results = [(batch, self._session.run(None, batch.inputs | bars)[0]) for batch in job]
        return [
            (row, WindowOutput(scores, NOTHING, NOTHING, NOTHING))
            for batch, each in results
            for row, scores in zip(batch.rows, each, strict=True)
        ]


async def labels(scorer, texts):
    inferred = await scorer.infer(texts)
    best = np.array([each.window_scores().max(axis=0) for each in inferred])
    calibrations = [category.calibration for category in scorer.bundle.manifest.categories]
    return calibrate(best, np.array([len(each.windows) for each in inferred]), calibrations)


async def seconds(work):
    started = time.process_time()
    await work
    return time.process_time() - started


async def measure(texts):
    bundle = Bundle.load()
    whole, bare = Scorer(bundle, EmbeddedBackend(bundle, threads=1)), Scorer(bundle, LabelsOnly(bundle))
    posts = (normalise(post).text for post in long_posts(texts, 200, 10_000))
    for size, rounds in ROUNDS.items():
        batches = [list(islice(posts, size)) for _ in range(rounds)]
        pairs = [(await seconds(labels(bare, each)), await seconds(whole.read(each))) for each in batches]
        alone, added = median(pair[0] for pair in pairs), median(pair[1] / pair[0] - 1 for pair in pairs)
        print(f"batches of {size}: labels alone {1000 * alone:.0f} ms; spans add {added:.1%}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    asyncio.run(measure(comments(parser.parse_args().data)))
