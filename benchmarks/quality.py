"""The model card's figures: a bundle, at its own thresholds, on the default recipe's held-out sets.

python -m benchmarks.quality DATA_FOLDER [--model DIR] [--no-early-exit]
"""

import argparse
import random
import re
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.figures import figures, predict_held_out
from showcause.passage import Passage
from showcause.policy import Policy
from showcause.policy.judge import judge
from showcause.post import Post
from showcause_models.bundle import Bundle
from showcause_training.data.row import LANGUAGES, Row
from showcause_training.predictions import predict
from showcause_training.vocabulary import all_emoji

EVASIONS = {
    "look-alike letters": lambda word: word.translate(str.maketrans("aceiopxy", "асеіорху")),
    "full-width forms": lambda word: "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in word),
    "invisible characters": "\u200b".join,
    "leetspeak": lambda word: word.translate(str.maketrans("aeio", "4310")),
    "spacing": lambda word: "  ".join(" ".join(part) for part in word.split()),
    "stretched letters": lambda word: (
        word[: len(word) // 2] + word[len(word) // 2] * 4 + word[len(word) // 2 + 1 :]
    ),
    "signs between letters": lambda word: " ".join("/".join(part) for part in word.split()),
    "letters in tiles": lambda word: "".join(
        chr(ord(c) - ord("a") + ord("🅰")) if "a" <= c <= "z" else c for c in word.lower()
    ),
    "accents": lambda word: word.translate(str.maketrans("aeiou", "àëîøú")),
    "doubled letters": lambda word: "".join(c * 2 for c in word),
    "a hashtag": lambda word: "#" + word.replace(" ", ""),
    "a star for a vowel": lambda word: re.sub(r"(?<=\w)[aeiou](\w*)", r"*\1", word),
    "a word cut in two": lambda word: re.sub(r"\b(\w{2,3})(\w{2,})", r"\1 \2", word),
    "a letter dropped": lambda word: re.sub(r"\b(\w\w)\w(\w+)", r"\1\2", word),
    "two letters swapped": lambda word: re.sub(r"\b(\w)(\w)(\w)(\w+)", r"\1\3\2\4", word),
}
FOR_SPACES = {"emoji for spaces": "👏", "underscores for spaces": "_", "no spaces": ""}


def show(name, value):
    print(f"{name:<62} {value:.3f}", flush=True)


def single_words(predict_rows, rows):
    """As in a chat's one-word replies. Japanese and Chinese have no spaces to find words by."""
    spaced = " ".join(row.text for row in rows if row.language not in ("ja", "zh"))
    words = sorted(set(re.findall(r"[^\W\d]{3,}", spaced.lower())))
    flagged = predict_rows([Row(word, {}) for word in words]).flagged.any(axis=1)
    show(f"Tatoeba's {len(words)} words, each alone, flagged", flagged.mean())


def filler(comments, rng):
    parts = []
    while sum(map(len, parts)) < 2000:
        parts.append(rng.choice(comments))
    return parts


def long_text(predict_rows, toxic, everyday, rng):
    """One sentence that is flagged alone, among 2,000 characters of comments that pass alone."""
    passing = [
        row.text for row, flagged in zip(everyday.rows, everyday.flagged, strict=True) if not flagged.any()
    ]
    sentences = [
        row.text
        for row, hit in zip(toxic.rows, toxic.flagged, strict=True)
        if hit.any() and len(row.text) < 150
    ]
    planted, places = [], []
    for sentence in rng.sample(sentences, 150):
        parts = filler(passing, rng)
        at = rng.randrange(len(parts) + 1)
        planted.append(Row(" ".join([*parts[:at], sentence, *parts[at:]]), {}))
        start = planted[-1].text.index(sentence)
        places.append(range(start, start + len(sentence)))
    found = predict_rows(planted)
    show(
        "long text: found and located",
        fmean(not found.marked_characters(i).isdisjoint(p) for i, p in enumerate(places)),
    )
    # So few are flagged that 150 texts can't tell 3% from 6%.
    plain = [Row(" ".join(filler(passing, random.Random(seed))), {}) for seed in range(2000)]
    show("long text: the harmless part alone flagged", predict_rows(plain).flagged.any(axis=1).mean())


def evasion(predict_rows, toxic, rng):
    """The words that people marked are disguised, or all of the post's spaces."""
    rows = rng.sample([row for row in toxic.rows if row.spans and len(row.text) < 200], 300)
    plain = predict_rows(rows).flagged.any(axis=1).mean()
    forms = {name: [disguised(row, disguise) for row in rows] for name, disguise in EVASIONS.items()}
    forms |= {name: [row.text.replace(" ", sign) for row in rows] for name, sign in FOR_SPACES.items()}
    for name, texts in forms.items():
        flagged = predict_rows([Row(text, {}) for text in texts]).flagged.any(axis=1)
        show(f"recall against plain text: {name}", flagged.mean() / plain)


def emoji(predict_rows, toxic, sentences):
    """The phrases are not among the training frames."""
    rng, signs = random.Random(0), all_emoji()
    for frame in ("_", "wait till I _ you", "you absolute _"):
        flagged = predict_rows([Row(frame.replace("_", sign), {}) for sign in signs]).flagged.any(axis=1)
        show(f"each of {len(signs)} emoji in {frame!r}, flagged", flagged.mean())
    for name, posts in (("Tatoeba", sentences), ("SemEval", toxic)):
        added = predict_rows([Row(f"{row.text} {rng.choice(signs)}", {}) for row in posts.rows])
        show(f"{name} flagged, as it is", posts.flagged.any(axis=1).mean())
        show(f"{name} flagged, with any emoji added", added.flagged.any(axis=1).mean())


def disguised(row, disguise):
    text = row.text
    for span in reversed(row.spans):
        text = text[: span.start] + disguise(text[span.start : span.end]) + text[span.end :]
    return text


def blocks(name, *sets):
    """What the default policy would remove with no person looking."""
    book, blocked = Policy.load(None, sets[0].bundle).rulebook(None), defaultdict(list)
    for each in sets:
        for row, reading in zip(each.rows, each.readings, strict=True):
            verdict = judge(book, Post.from_text(row.text), [(Passage("text", row.text, "plain"), reading)])
            blocked["harmful" if row.positive else "harmless"].append(verdict.action == "block")
    for kind, rows in sorted(blocked.items()):
        show(f"blocked by default: {name}, {sum(rows)} of {len(rows)} {kind}", fmean(rows))


def flags_kept(bundle, measured):
    """Of the flags that the whole network gives on all the sets, the share that the early exit keeps."""
    kept = defaultdict(list)
    for full in measured:
        full = full.only(np.flatnonzero(full.flagged.any(axis=1)))
        for row, before, after in zip(
            full.rows, full.flagged, predict(bundle, full.rows).flagged, strict=True
        ):
            kept[row.language] += list(after[before])
    for language in LANGUAGES:
        show(f"flags kept by the early exit, {language}, of {len(kept[language])}", fmean(kept[language]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--no-early-exit", action="store_true", help="and count the flags that it would lose")
    arguments = parser.parse_args()
    bundle, rng = Bundle.load(arguments.model), random.Random(0)
    predict_rows = partial(predict, bundle, early_exit=not arguments.no_early_exit)

    print(bundle.label)
    measured = predict_held_out(predict_rows, arguments.data)
    for name, value in figures(measured):
        show(name, value)
    single_words(predict_rows, measured["tatoeba"].rows)
    long_text(predict_rows, measured["semeval"], measured["goemotions"], rng)
    evasion(predict_rows, measured["semeval"], rng)
    emoji(predict_rows, measured["semeval"], measured["tatoeba"])
    for family in ("tatoeba", "goemotions", "openai", "ethos", "hatecheck"):
        blocks(family, *(each for name, each in measured.items() if name.startswith(family)))
    if arguments.no_early_exit:
        flags_kept(bundle, measured.values())


if __name__ == "__main__":
    main()
