"""The FP16 graph on a GPU: how far its scores are from a CPU's, and how fast it is.

    pip uninstall onnxruntime && pip install onnxruntime-gpu
    python -m benchmarks.gpu DATA [--model DIR]

The graph runs in ONNX Runtime's CUDA provider, as it does in Triton's `onnxruntime` form, but with no Triton
around it. Times include the copies to and from the GPU, and not tokenising or decoding.
"""

import argparse
import asyncio
import time
from pathlib import Path
from statistics import median

from benchmarks.agreement import FloatBackend, print_gaps, real_posts, scores
from benchmarks.held_out import comments
from showcause_models.backend import WindowOutput, batches
from showcause_models.bundle import Bundle
from showcause_models.embedded import EmbeddedBackend
from showcause_models.normalise import normalise
from showcause_training.triton.plan import gpu_kind

BATCH_SIZES = (1, 64, 256)
POSTS = 1000
RUNS = 5


class GpuBackend(FloatBackend):
    """It keeps the windows that it was asked for, second readings included."""

    def __init__(self, bundle):
        super().__init__(bundle, "fp16", "CUDAExecutionProvider")
        self.windows = []

    async def infer(self, windows, thorough):
        self.windows += windows
        return await super().infer(windows, thorough)

    def seconds(self, prepared):
        started = time.perf_counter()
        for batch in prepared:
            self.session.run(WindowOutput._fields, batch.inputs)
        return time.perf_counter() - started


def print_speed(bundle, texts):
    gpu = GpuBackend(bundle)
    asyncio.run(scores(bundle, gpu, texts))
    print("| most windows in a batch | posts a second | a batch takes |\n|---|---|---|")
    for size in BATCH_SIZES:
        # Single windows are slow, and a sample of them is enough.
        windows = gpu.windows[:: 10 if size == 1 else 1]
        prepared = list(batches(windows, gpu.padded_length, size * bundle.manifest.window, size))
        gpu.seconds(prepared)
        seconds = median(gpu.seconds(prepared) for _ in range(RUNS))
        posts = len(texts) * len(windows) / len(gpu.windows)
        print(f"| {size} | {posts / seconds:,.0f} | {1000 * seconds / len(prepared):.1f} ms |")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    bundle, texts = Bundle.load(arguments.model), real_posts(arguments.data, POSTS)
    print(f"{bundle.label} on {gpu_kind()}\n")

    backends = (GpuBackend(bundle), FloatBackend(bundle, "fp32"), EmbeddedBackend(bundle, early_exit=False))
    half, single, embedded = (asyncio.run(scores(bundle, backend, texts)) for backend in backends)
    print_gaps(bundle, {"FP16 on a GPU, and FP32": (half, single), "and embedded": (half, embedded)})
    print()
    print_speed(bundle, [normalise(text).text for text in comments(arguments.data)])


if __name__ == "__main__":
    main()
