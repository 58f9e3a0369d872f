"""A scorer whose readings a test chooses, since no random network says "insult" on cue."""

import asyncio
import re
from types import SimpleNamespace

from showcause.cache import MemoryCache
from showcause.engine import Engine
from showcause.policy import Policy
from showcause.post import Post
from showcause_models.reading import MAX_EVIDENCE, Evidence, Finding, Reading

CATEGORIES = ("hate", "sexual", "violence", "self_harm", "insult", "profanity")
BUNDLE = SimpleNamespace(
    digest="0" * 16,
    label="scripted@" + "0" * 16,
    categories=CATEGORIES,
    thresholds=dict.fromkeys(CATEGORIES, 0.5),
)
SCRIPT = {
    "insult": [("idiot|you fool|noob", 0.85, 3), ("silly", 0.3, 1)],
    "hate": [("vermin", 0.99, 6), ("those people", 0.6, 6), ("typical", 0.99, 2)],
    "violence": [("kill", 0.99, 6)],
    "sexual": [("explicit", 0.99, 6)],
    "self_harm": [("myself", 0.99, 7)],
    "profanity": [("damn", 0.9, 1), ("fuck", 0.99, 4)],
}
"""Each category's patterns, with the score and the severity of the first that occurs."""


class ScriptedScorer:
    def __init__(self, script=SCRIPT, bundle=BUNDLE):
        self.script, self.bundle, self.texts = script, bundle, []
        self.backend = SimpleNamespace(
            precision="int8", has_early_exit=False, check=self._nothing, close=self._nothing
        )

    async def _nothing(self):
        pass

    async def read(self, texts, thorough):
        self.texts += texts
        all_findings = [tuple(self._finding(text, name) for name in self.bundle.categories) for text in texts]
        return [Reading(max(each.score for each in findings), findings) for findings in all_findings]

    def _finding(self, text, category):
        for pattern, score, severity in self.script.get(category, ()):
            if marked := [Evidence(*found.span(), score) for found in re.finditer(pattern, text)]:
                return Finding(score, severity, tuple(marked[:MAX_EVIDENCE]), False)
        return Finding(0.01, 2, (Evidence(0, len(text), 0.01),), True) if text else Finding(0, 0, (), False)


def engine_for(path=None, *, scorer=None, cache=None, **options):
    scorer = scorer or ScriptedScorer()
    return Engine(scorer, cache or MemoryCache(), Policy.load(path, scorer.bundle), **options)


def decide(engine, post, **details):
    return asyncio.run(engine.decide([Post.from_text(post, **details) if isinstance(post, str) else post]))[0]


def quotes(decision):
    return [span.text for span in decision.spans]


def flagged(decision):
    return {category for category, label in decision.labels.items() if label.flagged}
