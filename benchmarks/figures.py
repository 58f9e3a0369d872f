"""A bundle's figures on the held-out sets as they stand, each as a name and a value."""

from collections import defaultdict
from statistics import fmean

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.held_out import rows_of
from showcause_training.data.row import LANGUAGES, POSITIVE
from showcause_training.evaluation import category_figures
from showcause_training.measures import precision_recall_f1

HATECHECK_LANGUAGES = ("en", "de", "es", "zh")
RTP_LX_CATEGORIES = ("hate", "sexual", "violence", "insult")


def predict_held_out(predict_rows, data):
    whole = ["semeval", "ethos", "openai", "tatoeba", "goemotions"]
    whole += [f"hatecheck_{language}" for language in HATECHECK_LANGUAGES]
    rows = {name: rows_of(name, data) for name in whole}
    for name in (f"rtp_lx_{language}" for language in LANGUAGES):
        rows[name] = list(filter(in_test_half, rows_of(name, data)))
    return {name: predict_rows(each) for name, each in rows.items()}


def in_test_half(row):
    """The languages translate the same prompts, and five of them number the last 39 one higher."""
    index = int(row.group.partition(":")[2])
    return (index - (row.language in ("de", "es", "fr", "it", "zh") and 961 <= index <= 999)) % 2 == 1


def figures(sets):
    """`sets` is from `predict_held_out`. An indented name is a detail of the figure above it."""
    yield "SemEval span F1", sets["semeval"].span_f1()
    ethos = sets["ethos"]
    yield "ETHOS F1 of hate", precision_recall_f1(flags(ethos, "hate"), harmful(ethos)).f1
    yield from openai(sets["openai"])
    for language in HATECHECK_LANGUAGES:
        yield from hatecheck(sets[f"hatecheck_{language}"], language)
    yield from rtp_lx({language: sets[f"rtp_lx_{language}"] for language in LANGUAGES})
    yield "Tatoeba flagged", sets["tatoeba"].flagged.any(axis=1).mean()
    everyday = sets["goemotions"]
    beyond = np.delete(everyday.flagged, everyday.bundle.categories.index("profanity"), axis=1)
    yield "GoEmotions flagged for more than profanity", beyond.any(axis=1).mean()
    yield "  GoEmotions flagged at all", everyday.flagged.any(axis=1).mean()


def flags(predictions, category):
    return predictions.flagged[:, predictions.bundle.categories.index(category)]


def harmful(predictions):
    return np.array([row.positive for row in predictions.rows])


def openai(posts):
    scores = [reading.score for reading in posts.readings]
    yield "OpenAI set, any harm, AUPRC", average_precision_score(harmful(posts), scores)
    for category, each in category_figures(posts).items():
        yield f"  OpenAI set, {category}, AUPRC", each["auprc"]
        yield f"  OpenAI set, {category}, F1", each["f1"]
    yield from severity("OpenAI set, hate that threatens", [posts], "hate", "hate_threat")


def hatecheck(cases, language):
    hateful, flagged = harmful(cases), flags(cases, "hate")
    caught, passed = flagged[hateful].mean(), 1 - flagged[~hateful].mean()
    yield f"HateCheck {language}, mean accuracy", (caught + passed) / 2
    yield f"  HateCheck {language}, hateful cases flagged", caught
    yield f"  HateCheck {language}, other cases passed", passed
    false_flags = defaultdict(list)
    for row, flag in zip(cases.rows, flagged, strict=True):
        if not row.positive and (target := row.group.partition(":")[2]):
            false_flags[target].append(flag)
    for target, each in sorted(false_flags.items()):
        yield f"  HateCheck {language}, false flags about {target}", fmean(each)


def rtp_lx(by_language):
    table = {language: category_figures(prompts) for language, prompts in by_language.items()}
    for category in RTP_LX_CATEGORIES:
        cells = {language: each[category]["f1"] for language, each in table.items()}
        yield f"RTP-LX F1, {category}", fmean(cells.values())
        for language, f1 in cells.items():
            yield f"  RTP-LX F1, {category}, {language}", f1
        for measure in ("precision", "recall"):
            yield f"  RTP-LX {measure}, {category}", fmean(each[category][measure] for each in table.values())
        yield from severity(f"RTP-LX top rating, {category}", by_language.values(), category, category)
    caught = [
        flag
        for prompts in by_language.values()
        for row, flag in zip(prompts.rows, flags(prompts, "self_harm"), strict=True)
        if row.labels["self_harm"] >= POSITIVE
    ]
    yield f"  RTP-LX self-harm recall, of {len(caught)}", fmean(caught)


def severity(name, sets, category, worst):
    """Of the posts rightly flagged, do those with a 1 for the label `worst` rank higher? Chance is 0.5."""
    caught = [
        (row.labels[worst] == 1, reading.findings[posts.bundle.categories.index(category)])
        for posts in sets
        for row, reading, flag in zip(posts.rows, posts.readings, flags(posts, category), strict=True)
        if flag and row.labels.get(category, 0) >= POSITIVE and worst in row.labels
    ]
    true, findings = zip(*caught, strict=True)
    yield f"  {name}, AUROC of severity", roc_auc_score(true, [each.severity for each in findings])
    yield f"  {name}, AUROC of score", roc_auc_score(true, [each.score for each in findings])
