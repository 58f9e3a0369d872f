"""Where training starts: a pretrained encoder from Hugging Face, or an existing bundle."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace
from tokenizers import Tokenizer
from transformers import AutoModel, AutoTokenizer

from showcause_models.bundle import TOKENIZER, WEIGHTS, Bundle
from showcause_models.errors import SettingError
from showcause_models.manifest import Category, Encoder, Heads, Manifest
from showcause_training.methods import heads_for
from showcause_training.network import Network
from showcause_training.recipe import Backbone, Method
from showcause_training.vocabulary import adapt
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
    try:
        model = AutoModel.from_pretrained(backbone.name)
        original = AutoTokenizer.from_pretrained(backbone.name).backend_tokenizer
    except (OSError, ValueError) as error:
        raise SettingError(
            f"the backbone {backbone.name} can't be loaded: {str(error).splitlines()[0]}"
        ) from None
    config = model.config
    if config.model_type not in _FIRST_POSITION or config.hidden_act != "gelu":
        raise SettingError(
            f"the backbone {backbone.name} must be one of {', '.join(_FIRST_POSITION)}, with GELU"
        )
    vocabulary = adapt(original, backbone.vocabulary, texts)
    model.encoder.layer = model.encoder.layer[: backbone.layers]
    model.pooler = None
    shape = Encoder(
        vocabulary=len(vocabulary.kept),
        layers=len(model.encoder.layer),
        width=config.hidden_size,
        heads=config.num_attention_heads,
        feed_forward=config.intermediate_size,
        norm_epsilon=config.layer_norm_eps,
    )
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
    weights = {f"bert.{key}": tensor.float().numpy() for key, tensor in model.state_dict().items()}
    weights[WORDS] = weights[WORDS][vocabulary.kept]
    weights[_POSITIONS] = weights[_POSITIONS][_FIRST_POSITION[config.model_type] :][: manifest.window]
    weights[_TOKEN_TYPES] = weights[_TOKEN_TYPES][:1]
    return _draft(manifest, vocabulary.tokenizer, weights)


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


def _draft(manifest: Manifest, tokenizer: Tokenizer, weights: Weights) -> Draft:
    network = Network(manifest)
    network.load(weights)
    return Draft(manifest, tokenizer, network)
