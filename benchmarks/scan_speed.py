"""`showcause scan` on one core, beside Detoxify's architecture: xlm-roberta-base in stock transformers.

python -m benchmarks.scan_speed DATA
"""

import argparse
import os
import random
import time
import timeit
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from benchmarks.agreement import session_of
from benchmarks.held_out import comments, long_posts
from benchmarks.scanning import scan, showcause
from showcause_models.bundle import TOKENIZER, Bundle
from showcause_models.normalise import normalise
from showcause_models.respelling import tokenise

PEER = "FacebookAI/xlm-roberta-base"
PEER_BATCH = 32
PEER_POSTS = 320
"""For each of two rounds, between which `scan` runs, since a shared machine's speed drifts."""


@torch.inference_mode()
def peer_seconds(model, tokenizer, texts):
    """Tokenising and inference only."""
    started = time.perf_counter()
    for first in range(0, len(texts), PEER_BATCH):
        batch = texts[first : first + PEER_BATCH]
        model(**tokenizer(batch, padding=True, truncation=True, return_tensors="pt"))
    return time.perf_counter() - started


def integer_rate(shape):
    """Operations a second, on one feed-forward product that stays in the cache."""
    rows, weights = np.ones((256, shape.width), np.uint8), np.ones((shape.width, shape.feed_forward), np.int8)
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["rows", "weights"], ["product"])],
        "product",
        [helper.make_tensor_value_info("rows", TensorProto.UINT8, rows.shape)],
        [helper.make_tensor_value_info("product", TensorProto.INT32, None)],
        [numpy_helper.from_array(weights, "weights")],
    )
    session = session_of(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), 1
    )
    return (
        2
        * len(rows)
        * weights.size
        * 1000
        / timeit.timeit(lambda: session.run(None, {"rows": rows}), number=1000)
    )


def operations(bundle, texts):
    """In the encoder's linear layers, if no text leaves early."""
    shape, tokenizer = bundle.manifest.encoder, Tokenizer.from_file(str(bundle.folder / TOKENIZER))
    tokens = sum(len(tokenise(tokenizer, normalise(text).text).ids) + 2 for text in texts)
    return 2 * tokens * shape.layers * shape.width * (4 * shape.width + 2 * shape.feed_forward)


def beside_the_peer(texts):
    model = AutoModelForSequenceClassification.from_pretrained(PEER, dtype=torch.float32).eval()
    tokenizer = AutoTokenizer.from_pretrained(PEER)
    sample = random.Random(0).sample(texts, 2 * PEER_POSTS)
    peer_seconds(model, tokenizer, sample[:4])
    seconds = peer_seconds(model, tokenizer, sample[:PEER_POSTS])
    ours, thorough = len(texts) / scan(texts).seconds, scan(texts, "--no-early-exit").seconds
    peer = len(sample) / (seconds + peer_seconds(model, tokenizer, sample[PEER_POSTS:]))
    sample.sort(key=lambda text: len(tokenizer.tokenize(text)))
    rates = {
        "scan": ours,
        "scan --no-early-exit": len(texts) / thorough,
        "the peer, as they arrive": peer,
        "the peer, sorted by length": len(sample) / peer_seconds(model, tokenizer, sample),
    }
    for name, rate in rates.items():
        print(f"{name}: {rate:.1f} posts a second; scan is {ours / rate:.1f} times that", flush=True)
    bundle = Bundle.load()
    limit = integer_rate(bundle.manifest.encoder)
    share = operations(bundle, texts) / thorough / limit
    print(
        f"the core multiplies int8 at {limit / 1e9:.0f} GOP/s; scan --no-early-exit uses {share:.0%} of that"
    )


def growth(texts):
    start_up = min(scan(["Hi"]).seconds for _ in range(3))
    sizes = {
        "posts of 1,000 and 10,000 characters": [long_posts(texts, 40, size) for size in (1_000, 10_000)],
        "files of 1,000 and 10,000 posts": [list(islice(cycle(texts), size)) for size in (1_000, 10_000)],
    }
    for name, inputs in sizes.items():
        small, large = map(scan, inputs)
        ratio = (large.seconds - start_up) / (small.seconds - start_up)
        memory = f"{small.megabytes:.0f} and {large.megabytes:.0f} MB"
        print(f"{name}: {ratio:.1f} times the time after start-up; {memory}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    texts = comments(parser.parse_args().data)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    torch.set_num_threads(1)
    beside_the_peer(texts)
    growth(texts)
    check = sorted(showcause("check", "You are an idiot") for _ in range(5))[2]
    print(f"showcause check, median of 5: {check.seconds:.2f} s and {check.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
