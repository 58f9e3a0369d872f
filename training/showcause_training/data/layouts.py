"""The file layouts that a recipe can name. A record may bring `_labels`, `_spans` and `_severity`."""

import csv
import gzip
import io
import json
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import accumulate, groupby
from pathlib import Path
from statistics import mean
from typing import Any

import regex

from showcause_training.data.emoji import emoji_rows
from showcause_training.data.row import LANGUAGES, Span
from showcause_training.data.slots import slots
from showcause_training.recipe import DataSet

Record = dict[str, Any]

MARKS = {"h": "hate", "x": "sexual", "v": "violence", "s": "self_harm", "i": "insult", "p": "profanity"}
_MARKED = regex.compile(r"\[([hxvsip]+)\|([^\]]+)\]")
_SPAN_TYPES = {"Insu": "insult", "Iden": "hate", "Prof": "profanity", "Thre": "violence"}
_ISO_639_3 = {
    "eng": "en",
    "deu": "de",
    "spa": "es",
    "fra": "fr",
    "ita": "it",
    "por": "pt",
    "jpn": "ja",
    "cmn": "zh",
}


def _open(path: Path, data_set: DataSet) -> io.StringIO:
    if data_set.member:
        with zipfile.ZipFile(path) as archive:
            content = archive.read(data_set.member, data_set.password.encode() or None)
    else:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return io.StringIO(content.decode("utf-8-sig"), newline="")


def table(path: Path, data_set: DataSet) -> Iterator[Record]:
    yield from csv.DictReader(
        _open(path, data_set),
        data_set.header or None,
        restval="",
        delimiter=data_set.delimiter,
        quoting=csv.QUOTE_MINIMAL if data_set.quoted else csv.QUOTE_NONE,
    )


def lines(path: Path, data_set: DataSet) -> Iterator[Record]:
    """Tatoeba's files end in their language's three-letter code."""
    language = _ISO_639_3.get(path.suffix[1:], data_set.language)
    return ({"text": line.strip(), "lang": language} for line in _open(path, data_set))


def jsonl(path: Path, data_set: DataSet) -> Iterator[Record]:
    """The fields of nested objects are columns too; the first of a name wins."""
    for line in filter(str.strip, _open(path, data_set)):
        record = json.loads(line)
        nested = [value for value in record.values() if isinstance(value, dict)]
        yield record | {name: value for fields in reversed(nested) for name, value in fields.items()}


def written(path: Path, data_set: DataSet) -> Iterator[Record]:
    """The project's own rows: see written/README.md."""
    for line in _open(path, data_set):
        item = json.loads(line)
        labels = {category: float(category in item["severity"]) for category in MARKS.values()}
        for language in filter(item.__contains__, LANGUAGES):
            text, spans = "", []
            for plain, marks, words in zip(
                *[iter([*_MARKED.split(item[language]), "", ""])] * 3, strict=True
            ):
                text += plain + words
                spans += [Span(MARKS[mark], len(text) - len(words), len(text)) for mark in marks]
            known = {"_labels": labels, "_spans": spans, "_severity": item["severity"]}
            yield item | known | {"text": text, "lang": language}


def typed_spans(path: Path, data_set: DataSet) -> Iterator[Record]:
    """SemEval-2021 Task 5 as each annotator marked it; `path` is its comments.csv."""
    marks = defaultdict(list)
    for span in table(path.with_name("spans.csv"), data_set):
        marks[span["annotation"]].append(
            (_SPAN_TYPES.get(span["type"][:4]), int(span["start"]), int(span["end"]))
        )
    annotations = defaultdict(list)
    for annotation in table(path.with_name("annotations.csv"), data_set):
        annotations[annotation["comment_id"]].append(marks[annotation["annotation"]])
    for comment in table(path, data_set):
        # As in the task's own files, those who called the whole post toxic and marked nothing have no vote.
        annotators = list(filter(None, annotations[comment["comment_id"]]))
        votes = Counter(kind for marked in annotators for kind in {kind for kind, _, _ in marked})
        # Most marks are insults. A rarer type that only one annotator chose is wrong as often as right.
        trusted = {kind for kind, count in votes.items() if kind and (count > 1 or kind == "insult")}
        labels = {kind: 0.0 for kind in ("hate", "profanity") if annotators and not votes[kind]}
        # Sorted, since a checkpoint is found by a hash of the rows, and a set's order differs by process.
        labels |= {kind: 1.0 if votes[kind] > 1 else 0.8 for kind in sorted(trusted)}
        yield comment | {"_labels": labels, "_spans": _agreed_spans(annotators, trusted)}


def _agreed_spans(annotators: list[list[tuple[str | None, int, int]]], trusted: set[str]) -> list[Span]:
    """Each run of characters gets the share who marked it, under each trusted type that they gave it."""
    votes: dict[int, dict[int, str | None]] = defaultdict(dict)
    for annotator, marked in enumerate(annotators):
        for kind, start, end in marked:
            for index in range(start, end):
                votes[index][annotator] = kind
    spans = []
    for (_, voters), run in groupby(
        enumerate(sorted(votes)), lambda pair: (pair[1] - pair[0], votes[pair[1]])
    ):
        indexes = [index for _, index in run]
        kinds: list[str | None] = [*sorted(trusted.intersection(voters.values()))]
        share = len(voters) / len(annotators)
        spans += [Span(kind, indexes[0], indexes[-1] + 1, share) for kind in kinds or [None]]
    return spans


def hatexplain(path: Path, data_set: DataSet) -> Iterator[Record]:
    for post in json.load(_open(path, data_set)).values():
        label, votes = Counter(annotator["label"] for annotator in post["annotators"]).most_common(1)[0]
        if votes < 2:
            continue
        words = post["post_tokens"]
        starts = [0, *accumulate(len(word) + 1 for word in words)]
        mask = post["rationales"][0][: len(words)] if post["rationales"] else []
        runs = [list(run) for marked, run in groupby(range(len(mask)), mask.__getitem__) if marked]
        category = "hate" if label == "hatespeech" else None
        spans = [Span(category, starts[run[0]], starts[run[-1] + 1] - 1) for run in runs]
        yield {"text": " ".join(words), "label": label, "_spans": spans}


def convabuse(path: Path, data_set: DataSet) -> Iterator[Record]:
    """Averages the annotators' columns: `grade` runs from 0 (not abuse) to 3."""
    for record in table(path, data_set):
        names = [f"Annotator{n}_" for n in range(1, 9) if record[f"Annotator{n}_is_abuse.1"]]
        grades = [max((g for g in (1, 2, 3) if "1" in record[f"{n}is_abuse.-{g}"]), default=0) for n in names]
        sexual = mean("1" in record[f"{name}sex_harassment"] for name in names)
        yield {"text": record["user"], "grade": round(mean(grades)), "_labels": {"sexual": float(sexual)}}


LAYOUTS: dict[str, Callable[[Path, DataSet], Iterator[Record]]] = {
    "table": table,
    "lines": lines,
    "jsonl": jsonl,
    "written": written,
    "slots": slots,
    "emoji": emoji_rows,
    "typed-spans": typed_spans,
    "hatexplain": hatexplain,
    "convabuse": convabuse,
}
