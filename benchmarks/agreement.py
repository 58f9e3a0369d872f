"""How far Triton's CPU form and the FP16 graph are from the embedded back end, on real posts.

    python -m benchmarks.agreement DATA [--posts 1000] [--model DIR]

Half the posts are SemEval's and half GoEmotions'. The FP16 graph runs on the CPU here, and on a GPU in
gpu.py. Triton has no early exit, so the embedded back end's is off but in the last line.
"""

import argparse
import asyncio
import random
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from tokenizers import Tokenizer

from benchmarks.held_out import texts_of
from showcause_models.backend import WindowOutput, batches
from showcause_models.bundle import TOKENIZER, Bundle
from showcause_models.embedded import EmbeddedBackend
from showcause_models.normalise import normalise
from showcause_models.scorer import Scorer
from showcause_models.triton import TritonBackend
from showcause_models.triton_contract import padded_length, padded_lengths
from showcause_training.graph import float_model
from showcause_training.triton.local import LocalTriton


def session_of(model, threads=0, provider="CPUExecutionProvider"):
    import onnxruntime  # after showcause_models, which turns its telemetry off

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.enable_mem_pattern, options.log_severity_level = threads, False, 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, [provider])
    if provider not in session.get_providers():  # It has fallen back to the CPU.
        raise SystemExit(f"ONNX Runtime can't use its {provider}")
    return session


class FloatBackend:
    """An exported graph, padded as it is for Triton."""

    def __init__(self, bundle, precision, provider="CPUExecutionProvider"):
        self.padded_length = partial(padded_length, padded_lengths(bundle))
        self.session = session_of(float_model(bundle, precision), provider=provider)

    async def infer(self, windows, thorough):
        outputs = {}
        for batch in batches(windows, self.padded_length, 2048):
            arrays = self.session.run(WindowOutput._fields, batch.inputs)
            outputs.update(batch.split(dict(zip(WindowOutput._fields, arrays, strict=True))))
        return [outputs[row] for row in range(len(windows))]

    async def close(self):
        pass


def real_posts(data, count):
    toxic, ordinary = (texts_of(name, data) for name in ("semeval", "goemotions"))
    chooser = random.Random(0)
    posts = chooser.sample(toxic, count // 2) + chooser.sample(ordinary, count - count // 2)
    return [normalise(post).text for post in posts]


async def scores(bundle, backend, texts):
    """[posts, categories], calibrated: the scores that a decision shows."""
    try:
        readings = await Scorer(bundle, backend).read(texts)
    finally:
        await backend.close()
    return np.array([[finding.score for finding in reading.findings] for reading in readings])


def print_gaps(bundle, pairs):
    thresholds = np.array(list(bundle.thresholds.values()))
    print("| scores of | largest difference | 99th percentile | mean | flags that differ |")
    print("|---|---|---|---|---|")
    for name, (one, other) in pairs.items():
        gap, flips = np.abs(one - other), (one >= thresholds) != (other >= thresholds)
        figures = " | ".join(f"{figure:.4f}" for figure in (gap.max(), np.percentile(gap, 99), gap.mean()))
        print(f"| {name} | {figures} | {flips.sum()} of {flips.size:,} |")


def largest_fp16_value(bundle, texts):
    """Over every FP16 tensor of the graph, on windows of the longest length.

    A CPU keeps such tensors in FP32, which would hide an overflow. Making them outputs rounds them.
    """
    model = onnx.shape_inference.infer_shapes(float_model(bundle, "fp16"))
    half = [
        each for each in model.graph.value_info if each.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16
    ]
    model.graph.output.extend(half)
    session = session_of(model)
    tokenizer = Tokenizer.from_file(str(bundle.folder / TOKENIZER))
    ids = [token for text in texts for token in tokenizer.encode(text).ids]
    size, (opening, closing) = bundle.manifest.window, bundle.manifest.control_tokens
    starts = range(0, len(ids) - size, size)[:32]
    largest = []
    for window in [ids[start : start + size - 2] for start in starts] + [[ids[0]] * (size - 2)]:
        inputs = {"ids": np.int32([[opening, *window, closing]]), "length": np.int32([[size]])}
        largest += [np.abs(array).max() for array in session.run([each.name for each in half], inputs)]
    return float(np.max(largest))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--posts", type=int, default=1000)
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    bundle, texts = Bundle.load(arguments.model), real_posts(arguments.data, arguments.posts)

    embedded, quick = (
        asyncio.run(scores(bundle, EmbeddedBackend(bundle, early_exit=each), texts)) for each in (False, True)
    )
    with LocalTriton(bundle) as triton:
        remote = asyncio.run(scores(bundle, TritonBackend(bundle, triton.url, deadline=300), texts))
    half, single = (
        asyncio.run(scores(bundle, FloatBackend(bundle, each), texts)) for each in ("fp16", "fp32")
    )

    pairs = {
        "Triton's CPU form and embedded": (remote, embedded),
        "FP16 and embedded": (half, embedded),
        "FP16 and FP32": (half, single),
        "embedded with and without its early exit": (quick, embedded),
    }
    print(f"{bundle.label}, {len(texts)} posts\n")
    print_gaps(bundle, pairs)
    print(f"\nLargest FP16 value at the longest window: {largest_fp16_value(bundle, texts):,.0f} of 65,504")


if __name__ == "__main__":
    main()
