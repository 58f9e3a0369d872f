import random

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast

from showcause import Moderator
from showcause_models.bundle import WEIGHTS, Bundle
from showcause_training.data.examples import UNKNOWN, RowEncoder
from showcause_training.data.row import Row
from showcause_training.data.sampling import batch_stream
from showcause_training.distil import Lesson
from showcause_training.draft import beside, from_backbone, from_bundle
from showcause_training.loop import Trainer, best_accelerator
from showcause_training.loss import inside_and_begins, padded
from showcause_training.recipe import Backbone, DataSet, Schedule, Teacher
from showcause_training.weights import load_weights
from tests.support.bundles import save_backbone, sentencepiece_tokenizer
from tests.training.rows import FILLER, UNTIMED, arguments_from_a_backbone, run, spam_rows, write_rows


def encoder_of(draft):
    categories = [category.name for category in draft.manifest.categories]
    return RowEncoder(draft.tokenizer, draft.manifest.control_tokens, categories)


def unlabelled(draft, texts):
    return [encoder_of(draft).encode(Row(text, {}), 30, crop=False) for text in texts]


@torch.no_grad()
def logits_of(draft, examples):
    mask, ids, *_ = padded(examples, torch.device("cpu"))
    return draft.network(ids, mask)


def test_a_student_learns_labels_and_evidence_from_rows_that_have_neither(trained, tmp_path):
    teacher = from_bundle(Bundle.load(trained), "teacher", ())
    save_backbone(tmp_path, "xlm-roberta")
    student = from_backbone(Backbone(str(tmp_path), layers=1), "student", ["spam"], ())
    rows = [Row(row["text"], {}, source="s") for row in spam_rows(300)]
    schedule = Schedule(epochs=25, learning_rate=3e-3, head_learning_rate=1e-2, typos=0)
    batches = batch_stream(rows, {"s": DataSet(files=())}, encoder_of(student), schedule, 126)
    trainer = Trainer(student.network, schedule, len(rows), tmp_path / "checkpoint", best_accelerator())
    teacher.network.to(trainer.accelerator.device)
    trainer.fit(batches, 1, Lesson(teacher.network, student, Teacher("", trust=1)))
    student.network.cpu()

    logits = logits_of(student, unlabelled(student, ["hello you number the world", "hello you the world"]))
    assert (logits.labels[:, 0] > 0).tolist() == [True, False]
    inside, _ = inside_and_begins(logits.tags)
    assert (inside[0, 1:-1, 0] > 0).tolist() == [False, False, True, False, False]


@pytest.mark.parametrize("seed", range(5))
def test_a_lesson_swaps_only_whole_words_and_blends_both_answers_on_the_new_text(
    tiny_bundle, other_tiny_bundle, seed
):
    student, teacher = (from_bundle(Bundle.load(each), "x", ()) for each in (tiny_bundle, other_tiny_bundle))
    rng = random.Random(seed)
    batch = unlabelled(student, [" ".join(rng.choices(FILLER, k=length)) for length in range(1, 25)])
    lesson = Lesson(teacher.network, student, Teacher("", trust=0.75, swaps=1))
    taught = [example for example in lesson(batch) if (example.labels != UNKNOWN).all()]
    assert 0 < len(taught) < len(batch)
    np.testing.assert_equal(lesson(batch), lesson(batch))

    before = {len(example.ids): example.ids for example in batch}
    for example in taught:
        old = before[len(example.ids)]
        long = [len(student.tokenizer.id_to_token(each)) > 3 for each in old[1:-1]]
        assert (example.ids != old).tolist() == [False, *long, False]
    blend = 0.25 * logits_of(student, taught).labels + 0.75 * logits_of(teacher, taught).labels
    np.testing.assert_allclose([example.labels for example in taught], blend.sigmoid(), atol=1e-5)


def test_a_teacher_reads_a_cut_vocabulary_as_its_backbone_reads_the_whole(tmp_path):
    model = save_backbone(tmp_path, "xlm-roberta")
    text = "hello number world"
    student = from_backbone(Backbone(str(tmp_path), layers=1, vocabulary=90), "student", ["spam"], [text] * 9)
    own, whole = unlabelled(student, [text])[0].ids.tolist(), sentencepiece_tokenizer().encode(text).ids
    assert own != whole
    states = beside(student, str(tmp_path)).network.bert(torch.tensor([own])).last_hidden_state
    torch.testing.assert_close(states, model(torch.tensor([whole])).last_hidden_state)


def test_a_recipe_with_a_teacher_gives_a_bundle_of_the_students_size(tmp_path):
    save_backbone(tmp_path / "large", "xlm-roberta", hidden_size=48)
    teacher = f"[teacher]\nname = '{tmp_path / 'large'}'\nlearning_rate = 3e-3\n"
    result = run(*arguments_from_a_backbone(tmp_path, spam_rows(600), schedule=teacher))
    assert result.exit_code == 0, result.output
    manifest = Bundle.load(tmp_path / "out").manifest
    assert (manifest.encoder.width, manifest.provenance["teacher"]) == (32, str(tmp_path / "large"))
    with Moderator(model=tmp_path / "out") as moderator:
        spam, plain = moderator.check_many(["hello you NUMBER the world", "hello you the world"])
    assert ([span.text for span in spam.spans], plain.action) == (["NUMBER"], "allow")


def test_keep_is_the_share_of_the_distilled_weights(trained, tmp_path):
    save_backbone(tmp_path / "large", "xlm-roberta")
    data, recipe = write_rows(tmp_path / "rows.jsonl", spam_rows(200)), tmp_path / "recipe.toml"

    def bias(keep):
        recipe.write_text(f"{UNTIMED}epochs = 4\n[teacher]\nname = '{tmp_path / 'large'}'\nkeep = {keep}")
        arguments = ["--data", data, "--model", trained, "--recipe", recipe, "--threads", 1]
        result = run("train", *arguments, "--out", tmp_path / str(keep))
        assert result.exit_code == 0, result.output
        return load_weights(tmp_path / str(keep) / WEIGHTS)["tags.bias"]

    before, after = bias(0), bias(1)
    assert abs(after - before).max() > 1e-4
    assert bias(0.25) == pytest.approx(0.75 * before + 0.25 * after, abs=2e-6)


def test_a_teacher_with_another_tokenizer_is_refused_before_training(tmp_path):
    save_backbone(tmp_path / "other", "bert")
    tokenizer = Tokenizer(models.WordPiece({"[UNK]": 0, "hello": 1}, unk_token="[UNK]"))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(tmp_path / "other")
    teacher = f"[teacher]\nname = '{tmp_path / 'other'}'\n"
    result = run(*arguments_from_a_backbone(tmp_path, spam_rows(100), schedule=teacher))
    assert (result.exit_code, list(tmp_path.glob("out*"))) == (2, [])
    assert "lacks pieces of the student's vocabulary" in result.stderr
