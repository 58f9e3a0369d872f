"""The two papers' comparisons, with one backbone and one budget for every arm.

    python -m benchmarks.papers DATA FOLDER [--rows N] [--layers N] [--threads N]

Each arm's bundle is kept in FOLDER, so the same command carries on after a kill. It needs the `papers` extra.
"""

import argparse
from pathlib import Path

import torch

from benchmarks.papers import attribution, cal, toxic_spans
from benchmarks.papers.arms import Arms
from showcause_training.data.corpus import read_corpus
from showcause_training.recipe import DEFAULT, load_recipe


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=50_000, help="that each arm trains on")
    parser.add_argument("--layers", type=int, default=3)
    parser.add_argument("--threads", type=int, default=2)
    given = parser.parse_args()
    torch.set_num_threads(1)
    recipe = load_recipe(DEFAULT)
    corpus = read_corpus(recipe, given.data)
    rows = corpus.train + corpus.development
    arms = Arms(recipe, given.folder, given.rows, given.layers, given.threads)

    bundles, tuning, test = cal.compare(arms, rows)
    attribution.compare(bundles["single-task"], bundles["cal-standard"], tuning, test)
    toxic_spans.compare(arms, rows, given.data)


if __name__ == "__main__":
    main()
