"""Where training starts: a pretrained encoder from Hugging Face, or an existing bundle."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from tokenizers import Tokenizer
from transformers import AutoModel, AutoTokenizer, BertModel

from showcause_models.bundle import TOKENIZER, WEIGHTS, Bundle
from showcause_models.calibration import Array
from showcause_models.errors import SettingError
from showcause_models.manifest import Category, Encoder, Heads, Manifest
from showcause_training.methods import heads_for
from showcause_training.network import Network
from showcause_training.recipe import Backbone, Method
from showcause_training.vocabulary import adapt, same_pieces, with_all_emoji
from showcause_training.weights import WORDS, Weights, load_weights

_POSITIONS = "bert.embeddings.position_embeddings.weight"
_TOKEN_TYPES = "bert.embeddings.token_type_embeddings.weight"
_FIRST_POSITION = {"bert": 0, "roberta": 2, "xlm-roberta": 2}
"""These share BERT's arithmetic, so one network and one graph serve them all."""


class Draft(NamedTuple):
    manifest: Manifest
    tokenizer: Tokenizer
    network: Network


def from_backbone(
    backbone: Backbone,
    name: str,
    categories: Sequence[str],
    texts: Iterable[str],
    method: Method | None = None,
) -> Draft:
    """`texts` decide which pieces of the vocabulary are kept."""
    model, original = _pretrained(backbone.name)
    vocabulary = adapt(original, backbone.vocabulary, texts)
    model.encoder.layer = model.encoder.layer[: backbone.layers]
    shape = _shape(model, len(vocabulary.kept))
    if list(backbone.exit_layers) != sorted({at for at in backbone.exit_layers if at < shape.layers}):
        raise SettingError(f"exit_layers must rise, and stay below the backbone's {shape.layers} layers")
    heads = Heads(pooling=backbone.pooling, exit_layers=backbone.exit_layers)
    manifest = Manifest(
        name=name,
        categories=tuple(map(Category, categories)),
        encoder=shape,
        heads=heads_for(method, heads, trained=False),
        whole_text=backbone.whole_text,
        context_weight=backbone.context_weight,
        control_tokens=vocabulary.control_tokens,
        provenance={"backbone": backbone.name},
    )
    kept = [[index] for index in vocabulary.kept]
    return _draft(manifest, vocabulary.tokenizer, _weights(model, kept, manifest.window))


def beside(student: Draft, backbone: str) -> Draft:
    """A whole backbone that reads the student's token ids, and has heads like the student's but no exits."""
    model, original = _pretrained(backbone)
    kept = same_pieces(student.tokenizer, original)
    if kept is None:
        raise SettingError(
            f"the teacher {backbone} lacks pieces of the student's vocabulary: "
            "choose an encoder with the same tokenizer"
        )
    heads = replace(student.manifest.heads, exit_layers=())
    manifest = replace(student.manifest, encoder=_shape(model, len(kept)), heads=heads)
    return _draft(manifest, student.tokenizer, _weights(model, kept, manifest.window))


def from_bundle(parent: Bundle, name: str, categories: Sequence[str], method: Method | None = None) -> Draft:
    """The parent's categories come first, then those that it lacks."""
    added = tuple(Category(category) for category in categories if category not in parent.categories)
    manifest = replace(
        parent.manifest,
        name=name,
        categories=tuple(replace(each, exit_below=()) for each in parent.manifest.categories) + added,
        heads=heads_for(method, parent.manifest.heads, trained=True),
        provenance={"parent": parent.label, "parent_provenance": parent.manifest.provenance},
    )
    tokenizer = Tokenizer.from_file(str(parent.folder / TOKENIZER))
    return _draft(manifest, tokenizer, load_weights(parent.folder / WEIGHTS))


def with_emoji(draft: Draft) -> Draft:
    """Each emoji that it lacked gets a piece, which starts from the words of its name."""
    tokenizer, names = with_all_emoji(draft.tokenizer)
    weights = draft.network.weights()
    weights[WORDS] = np.vstack([weights[WORDS], *_means(weights[WORDS], names)])
    shape = replace(draft.manifest.encoder, vocabulary=len(weights[WORDS]))
    return _draft(replace(draft.manifest, encoder=shape), tokenizer, weights)


def _means(words: Array, pieces: list[list[int]]) -> list[Array]:
    return [words[ids].mean(axis=0) for ids in pieces]


def _pretrained(name: str) -> tuple[BertModel, Tokenizer]:
    try:
        model = AutoModel.from_pretrained(name)
        tokenizer = AutoTokenizer.from_pretrained(name).backend_tokenizer
    except (OSError, ValueError) as error:
        raise SettingError(f"the backbone {name} can't be loaded: {str(error).splitlines()[0]}") from None
    if model.config.model_type not in _FIRST_POSITION or model.config.hidden_act != "gelu":
        raise SettingError(f"the backbone {name} must be one of {', '.join(_FIRST_POSITION)}, with GELU")
    model.pooler = None
    return model, tokenizer


def _shape(model: BertModel, vocabulary: int) -> Encoder:
    return Encoder(
        vocabulary=vocabulary,
        layers=len(model.encoder.layer),
        width=model.config.hidden_size,
        heads=model.config.num_attention_heads,
        feed_forward=model.config.intermediate_size,
        norm_epsilon=model.config.layer_norm_eps,
    )


def _weights(model: BertModel, pieces: list[list[int]], window: int) -> Weights:
    weights = {f"bert.{key}": tensor.float().numpy() for key, tensor in model.state_dict().items()}
    weights[WORDS] = np.array(_means(weights[WORDS], pieces))
    weights[_POSITIONS] = weights[_POSITIONS][_FIRST_POSITION[model.config.model_type] :][:window]
    weights[_TOKEN_TYPES] = weights[_TOKEN_TYPES][:1]
    return weights


def _draft(manifest: Manifest, tokenizer: Tokenizer, weights: Weights) -> Draft:
    network = Network(manifest)
    network.load(weights)
    return Draft(manifest, tokenizer, network)
