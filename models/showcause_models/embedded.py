"""The back end that needs no server: ONNX Runtime in this process."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime

from showcause_models.backend import Batch, TokenIds, WindowOutput
from showcause_models.bundle import GRAPH, Bundle

EXIT_BELOW = "exit_below"
"""The graph's optional input: [exits, categories] the bars for early scores."""

_TOKEN_BUDGET = 512
"""Small enough for a batch's activations to stay in the core's cache."""
_PADDED_BUDGET = 2048
"""Or one long window among a hundred tiny ones would make attention take hundreds of megabytes."""
_BATCHES_A_JOB = 8
"""Each job's end wakes the event loop, which costs; but a job that has started can't be cancelled."""


class EmbeddedBackend:
    """Each thread runs whole batches on one core, which scales better than splitting a small product."""

    precision = "int8"

    def __init__(self, bundle: Bundle, threads: int | None = None, *, early_exit: bool = True) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # A plan is kept for every shape seen, and there are thousands.
        options.enable_mem_pattern = False
        options.log_severity_level = 3  # Or it warns that the graph's optional input is no constant.
        self._session = onnxruntime.InferenceSession(bundle.folder / GRAPH, options, ["CPUExecutionProvider"])
        self._threads = threads or os.cpu_count() or 1
        self._pool = ThreadPoolExecutor(self._threads, "inference")
        self._bars = np.array([each.exit_below for each in bundle.manifest.categories], np.float32).T.copy()
        self.has_early_exit = early_exit and bool(self._bars.any())

    async def check(self) -> None:
        pass

    async def infer(self, windows: Sequence[TokenIds], *, thorough: bool = False) -> list[WindowOutput]:
        loop, exits = asyncio.get_running_loop(), self.has_early_exit and not thorough
        every = list(self._batches(windows))
        jobs = min(len(every), max(self._threads, len(every) // _BATCHES_A_JOB))
        work = [loop.run_in_executor(self._pool, self._run, every[job::jobs], exits) for job in range(jobs)]
        outputs = {row: output for done in await asyncio.gather(*work) for row, output in done}
        return [outputs[row] for row in range(len(windows))]

    async def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _batches(self, windows: Sequence[TokenIds]) -> Iterator[Batch]:
        """The graph multiplies real tokens only, but attention sees padding, so like lengths go together."""
        budget = min(_TOKEN_BUDGET, sum(map(len, windows)) / self._threads)
        rows: list[int] = []
        tokens = 0
        for row in sorted(range(len(windows)), key=lambda row: len(windows[row])):
            if rows and (tokens >= budget or (len(rows) + 1) * len(windows[row]) > _PADDED_BUDGET):
                yield Batch.of(windows, rows, len(windows[rows[-1]]))
                rows, tokens = [], 0
            rows.append(row)
            tokens += len(windows[row])
        if rows:
            yield Batch.of(windows, rows, len(windows[rows[-1]]))

    def _run(self, job: list[Batch], exits: bool) -> list[tuple[int, WindowOutput]]:
        names, bars = list(WindowOutput._fields), {EXIT_BELOW: self._bars} if exits else {}
        results = (
            dict(zip(names, self._session.run(names, each.inputs | bars), strict=True)) for each in job
        )
        return [pair for batch, result in zip(job, results, strict=True) for pair in batch.split(result)]
