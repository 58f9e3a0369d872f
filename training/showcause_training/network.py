"""CAL: one encoder, a sentence head for scores and severities, and a BIO head for each category."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu
from transformers import BertConfig, BertModel

from showcause_models.manifest import Manifest
from showcause_training.weights import CHUNK_WEIGHT, LEAK, LEVELS, TAGS, Weights

_HIDDEN = 64


class Logits(NamedTuple):
    labels: Tensor
    """[rows, categories]"""
    severities: Tensor
    """[rows, categories, LEVELS]: is the severity above 1, above 2, and so on."""
    tags: Tensor
    """[rows, tokens, categories, TAGS]: O, B, I."""
    early: list[Tensor]
    """[rows, categories] for each exit layer, a guess at `labels`."""


def words_of(mask: Tensor) -> Tensor:
    """[rows, tokens, 1] false for control tokens and padding."""
    return nn.functional.pad(mask[:, 2:], (1, 1)).unsqueeze(-1)


class Network(nn.Module):
    def __init__(self, manifest: Manifest) -> None:
        super().__init__()
        shape, categories, self.form = manifest.encoder, len(manifest.categories), manifest.heads
        # No dropout: it lowers the development figures, and on a CPU it costs a fifth of a step.
        config = BertConfig.from_dict(
            {
                "vocab_size": shape.vocabulary,
                "hidden_size": shape.width,
                "num_hidden_layers": shape.layers,
                "num_attention_heads": shape.heads,
                "intermediate_size": shape.feed_forward,
                "layer_norm_eps": shape.norm_epsilon,
                "max_position_embeddings": manifest.window,
                "type_vocab_size": 1,
                "pad_token_id": None,
                "hidden_dropout_prob": 0.0,
                "attention_probs_dropout_prob": 0.0,
            },
            # In bfloat16 on a CPU, the fused kernel's backward pass takes as long as all the rest.
            attn_implementation="eager",
        )
        self.bert = BertModel(config, add_pooling_layer=False)  # type: ignore[no-untyped-call]
        self.bert.embeddings.word_embeddings.sparse = True
        pooled = shape.width * (1 if self.form.pooling == "first" else 2)
        # The heads start from "harmless", which is right for most rows and nearly all tokens.
        self.labels = _head(pooled, [-2.0] * categories)
        self.severities = _head(pooled, [0.0] * categories * LEVELS)
        self.tags = _head(_HIDDEN if self.form.token_only else shape.width, [5.0, 0, 0] * categories)
        self.exits = nn.ModuleList(_Exit(shape.width, categories) for _ in self.form.exit_layers)
        if self.form.token_only:
            self.hidden = nn.Linear(shape.width, _HIDDEN)
        if self.form.chunks == "adaptive":
            self.chunk_weights = nn.Parameter(torch.full((categories,), CHUNK_WEIGHT))

    def forward(self, ids: Tensor, mask: Tensor, gold: Tensor | None = None) -> Logits:
        """`gold` is [rows, tokens, categories]: tags that replace the predicted ones, unless negative."""
        layers = self.bert(input_ids=ids, attention_mask=mask, output_hidden_states=True).hidden_states
        states = layers[-1]
        pooled = states[:, 0] if self.form.pooling == "first" else _mean_and_max(states, mask)
        hidden = leaky_relu(self.hidden(states), LEAK) if self.form.token_only else states
        tags = self.tags(hidden).unflatten(-1, (-1, TAGS))
        labels = self.labels(pooled)
        if self.form.chunks != "none":
            labels = labels + self._chunk_logits(states, tags, mask, gold)
        early = [head(layers[at], mask) for head, at in zip(self.exits, self.form.exit_layers, strict=True)]
        return Logits(labels, self.severities(pooled).unflatten(-1, (-1, LEVELS)), tags, early)

    def _chunk_logits(self, states: Tensor, tags: Tensor, mask: Tensor, gold: Tensor | None) -> Tensor:
        """What adding each category's tagged states to the pooled one adds to that category's logit."""
        inside = 1 - tags.softmax(-1)[..., 0]
        if self.form.chunks == "adaptive":
            shares = inside * self.chunk_weights
        else:
            shares = CHUNK_WEIGHT * ((inside if gold is None else gold.where(gold >= 0, inside)) > 0.5)
        return (states @ self.labels.weight[:, : states.shape[-1]].T * shares * words_of(mask)).sum(1)

    def learn_only(self, pieces: list[int]) -> None:
        """Freeze all but these pieces' embeddings."""
        words = self.bert.embeddings.word_embeddings.weight
        self.requires_grad_(False)
        chosen = torch.zeros(len(words), 1).index_fill(0, torch.tensor(pieces), 1)
        words.requires_grad_()
        words.register_hook(lambda grad: grad * chosen.to(grad.device))  # type: ignore[no-untyped-call]

    def weights(self) -> Weights:
        return {name: tensor.detach().cpu().numpy() for name, tensor in self.state_dict().items()}

    def load(self, weights: Weights) -> None:
        """Heads that are missing, or the rows that a head has for new categories, keep their fresh values."""
        state = self.state_dict()
        for name in state.keys() & weights.keys():
            state[name][: len(weights[name])] = torch.tensor(weights[name])


class _Exit(nn.Module):
    """Its hidden layer comes before pooling, so that one telling word is not averaged away."""

    def __init__(self, width: int, categories: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(width, _HIDDEN)
        self.labels = _head(2 * _HIDDEN, [-2.0] * categories)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        logits: Tensor = self.labels(_mean_and_max(self.hidden(states).relu(), mask))
        return logits


def _mean_and_max(states: Tensor, mask: Tensor) -> Tensor:
    real = mask.unsqueeze(-1)
    mean = (states * real).sum(1) / real.sum(1)
    return torch.cat([mean, states.masked_fill(~real, -torch.inf).amax(1)], dim=1)


def _head(inputs: int, bias: list[float]) -> nn.Linear:
    head = nn.Linear(inputs, len(bias))
    with torch.no_grad():
        head.weight.normal_(std=0.005)
        head.bias.copy_(torch.tensor(bias))
    return head
