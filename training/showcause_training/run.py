"""One training run, from a plan to a bundle that has passed the gate."""

import hashlib
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count, islice
from pathlib import Path
from typing import NamedTuple

import msgspec
import torch
from accelerate import Accelerator

from showcause_models.bundle import Bundle, seal
from showcause_models.errors import SettingError
from showcause_training.calibrate import calibrated
from showcause_training.data.examples import Example, RowEncoder
from showcause_training.data.sampling import batch_stream
from showcause_training.distil import Lesson, for_teacher
from showcause_training.draft import Draft, beside, from_backbone, from_bundle, with_emoji
from showcause_training.early_exit import with_exit_bars
from showcause_training.export import write_bundle
from showcause_training.gate import Gains, refuse_if_worse
from showcause_training.loop import Rewrite, Trainer, best_accelerator
from showcause_training.methods import Stage, stages
from showcause_training.network import Network
from showcause_training.outliers import find_outliers
from showcause_training.plan import Plan
from showcause_training.predictions import Predictions, predict
from showcause_training.pruning import narrowed
from showcause_training.steadying import Steadying
from showcause_training.vocabulary import emoji_and_unknown
from showcause_training.weak_spans import with_weak_spans

_ROWS_FOR_OUTLIERS = 100
_ROWS_FOR_NARROWING = 1200


class Outcome(NamedTuple):
    """On the development split."""

    predictions: Predictions
    gains: Gains | None


def check_destination(out: Path) -> None:
    if out.is_file() or (out.is_dir() and any(out.iterdir())):
        raise SettingError(f"{out} already exists: a bundle is never overwritten, so give --out a new folder")
    if out.is_symlink() or out.is_mount() or not out.name:
        raise SettingError(f"a bundle can't be moved into the place of {out}: give --out a folder inside it")


def train(plan: Plan, out: Path, threads: int) -> Outcome | None:
    """`out` appears whole or not at all.

    Of several processes that train together, only the first writes the bundle, and the others return None.
    """
    accelerator = best_accelerator()
    torch.manual_seed(plan.recipe.schedule.seed)
    draft = _draft(plan)
    if plan.recipe.emoji:
        draft = with_emoji(draft)
    if plan.recipe.feed_forward:
        draft = narrowed(draft, plan.recipe.feed_forward, _sample(plan, draft, _ROWS_FOR_NARROWING))
    work = out.with_name(out.name + ".work")
    done = _fit(plan, draft, accelerator, work, threads)
    if not accelerator.is_main_process:
        return None
    predictions, gains = finish(plan, draft, done, work / "bundle", threads)
    predictions.bundle.folder.replace(out)
    shutil.rmtree(work)
    return Outcome(predictions.of(Bundle.load(out)), gains)


def finish(plan: Plan, draft: Draft, done: dict[str, int], folder: Path, threads: int) -> Outcome:
    """Quantise, then calibrate and judge, so that what is measured is what will be served."""
    manifest, tokenizer, network = draft
    recipe, development = plan.recipe, plan.corpus.development
    provenance = manifest.provenance | done | {"seed": recipe.schedule.seed}
    if recipe.teacher:
        provenance["teacher"] = recipe.teacher.name
    manifest = msgspec.structs.replace(manifest, provenance=provenance)
    outliers = find_outliers(network.cpu(), _sample(plan, draft, _ROWS_FOR_OUTLIERS))
    bundle = write_bundle(folder, manifest, tokenizer, network.weights(), outliers)
    predictions = calibrated(predict(bundle, development, threads), plan.to_calibrate, recipe)
    gains = refuse_if_worse(predictions, predict(plan.parent, development, threads)) if plan.parent else None
    return Outcome(predictions.of(seal(folder, with_exit_bars(predictions, threads))), gains)


def _fit(plan: Plan, draft: Draft, accelerator: Accelerator, work: Path, threads: int) -> dict[str, int]:
    recipe, network, encoder = plan.recipe, draft.network, _encoder(plan, draft)
    teacher = recipe.teacher and beside(draft, recipe.teacher.name).network
    rows = plan.corpus.train
    if recipe.schedule.weak_spans:
        rows = with_weak_spans(
            rows, encoder, network.bert.embeddings.word_embeddings.weight, recipe.schedule.seed
        )
    planned = stages(rows, recipe.schedule, draft.manifest.heads)
    try:
        work.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SettingError(f"can't write beside --out: {error.strerror}: {error.filename}") from None
    fingerprint = _fingerprint(plan)
    checkpoints = (work / f"{fingerprint}-{number}.checkpoint" for number in count())
    done: Counter[str] = Counter()

    def learn(learner: Network, stage: Stage, rewrite: Rewrite = list) -> None:
        some, schedule = stage
        epoch = min(plan.rows_per_epoch, len(some))
        trainer = Trainer(learner, schedule, epoch, next(checkpoints), accelerator)
        trainer.fit(batch_stream(some, recipe.train, encoder, schedule, _longest(draft)), threads, rewrite)
        if learner is network:
            done.update({name: round(amount) for name, amount in trainer.done.items()})

    steadying = Steadying(network.to(accelerator.device)) if recipe.holds else list
    if recipe.schedule.only_emoji:
        network.learn_only(emoji_and_unknown(draft.tokenizer))
    with _pulled_back(network.bert, recipe.schedule.pull_back):
        for stage in planned:
            learn(network, stage.part(0.5) if teacher else stage, steadying)
    if recipe.teacher and teacher:
        for stage in planned:
            learn(teacher, for_teacher(stage.part(0.25), recipe.teacher))
        lesson = Lesson(teacher, draft, recipe.teacher)
        with _pulled_back(network, 1 - recipe.teacher.keep):
            learn(network, planned[-1].part(0.25 * len(planned)), lesson)
    return dict(done)


@contextmanager
def _pulled_back(module: torch.nn.Module, share: float) -> Iterator[None]:
    """At the end, its weights move this share of the way back to where they are now."""
    start = {name: weights.clone() for name, weights in module.state_dict().items()}
    yield
    for name, weights in module.state_dict().items():
        weights.lerp_(start[name].to(weights.device), share)


def _draft(plan: Plan) -> Draft:
    recipe, method = plan.recipe, plan.recipe.schedule.method
    knows_all = plan.parent and set(recipe.categories) <= set(plan.parent.categories)
    for setting, given in (("hold", recipe.holds), ("only_emoji", recipe.schedule.only_emoji)):
        if given and not knows_all:
            raise SettingError(f"the recipe's `{setting}` needs a parent bundle that knows every category")
    if plan.parent:
        return from_bundle(plan.parent, recipe.name, recipe.categories, method)
    assert recipe.backbone
    return from_backbone(recipe.backbone, recipe.name, recipe.categories, plan.sample_of_texts(), method)


def _sample(plan: Plan, draft: Draft, rows: int) -> Iterator[Example]:
    """Drawn as training draws them."""
    recipe, encoder = plan.recipe, _encoder(plan, draft)
    batches = batch_stream(plan.corpus.train, recipe.train, encoder, recipe.schedule, _longest(draft))
    return islice(chain.from_iterable(batches), rows)


def _encoder(plan: Plan, draft: Draft) -> RowEncoder:
    categories = [category.name for category in draft.manifest.categories]
    return RowEncoder(draft.tokenizer, draft.manifest.control_tokens, categories, list(plan.recipe.lexicon))


def _longest(draft: Draft) -> int:
    return draft.manifest.window - len(draft.manifest.control_tokens)


def _fingerprint(plan: Plan) -> str:
    """A checkpoint is resumed only by a run with the same recipe, parent and rows."""
    rows = [msgspec.structs.replace(row, text=ascii(row.text), group="") for row in plan.corpus.train]
    described = (plan.recipe, plan.parent and plan.parent.digest, rows)
    return hashlib.sha256(msgspec.json.encode(described)).hexdigest()[:16]
