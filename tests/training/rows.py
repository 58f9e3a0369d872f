"""Rows that a tiny network learns in seconds."""

import json
import random

from click.testing import CliRunner

from showcause_cli.main import main
from tests.support.bundles import save_backbone

FILLER = ["you", "are", "the", "post", "this", "of", "and", "hello", "world", "text"]
UNTIMED = "[schedule]\nminutes = 1000\n"
"""Or, on a busy machine, the clock would set the learning rate, and two runs would differ."""
QUICK = f"{UNTIMED}epochs = 25\nlearning_rate = 3e-3\nhead_learning_rate = 1e-2\ntypos = 0\n"


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def spam_rows(count, *, spans=True):
    """Spam is whatever says "number"."""
    rng = random.Random(0)
    for index in range(count):
        before, after = (" ".join(rng.choices(FILLER, k=rng.randint(2, 4))) for _ in range(2))
        if index % 2:
            yield {"text": f"{before} {after}", "labels": {"spam": 0}}
        else:
            span = {"category": "spam", "start": len(before) + 1, "end": len(before) + 7}
            yield {"text": f"{before} number {after}", "labels": {"spam": 1}, "spans": [span] * spans}


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def arguments_from_a_backbone(folder, rows, backbone="", schedule=""):
    """For `showcause train`, which will write `folder / "out"`."""
    save_backbone(folder / "backbone", "xlm-roberta")
    recipe = folder / "recipe.toml"
    recipe.write_text(f"[backbone]\nname = '{folder / 'backbone'}'\n{backbone}\n{QUICK}{schedule}")
    data = write_rows(folder / "rows.jsonl", rows)
    return ["train", "--data", data, "--recipe", recipe, "--out", folder / "out", "--threads", 1]


def trained_from_a_backbone(folder, rows, backbone="", schedule=""):
    result = run(*arguments_from_a_backbone(folder, rows, backbone, schedule))
    assert result.exit_code == 0, result.output
    return folder / "out"
