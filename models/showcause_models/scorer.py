"""Normalised texts in, readings out: tokenise, window, infer, look again, decode."""

from collections.abc import Sequence
from itertools import islice

from tokenizers import Tokenizer

from showcause_models.backend import Backend, TokenIds
from showcause_models.bundle import TOKENIZER, Bundle
from showcause_models.context import blended, second_looks
from showcause_models.decoding import Inferred, decode
from showcause_models.offloading import compute
from showcause_models.reading import Reading
from showcause_models.respelling import tokenise
from showcause_models.windows import windows

_CHARACTERS_ON_THE_LOOP = 1000
"""About a millisecond's work, which the trip to a thread and back would double."""


class Scorer:
    def __init__(self, bundle: Bundle, backend: Backend) -> None:
        self.bundle, self.backend = bundle, backend
        self._tokenizer = Tokenizer.from_file(str(bundle.folder / TOKENIZER))

    async def read(self, texts: Sequence[str], *, thorough: bool = False) -> list[Reading]:
        """One reading a text, or `BackendUnavailableError`. The model never runs on the event loop."""
        inferred = await self.infer(texts, thorough=thorough)
        return await compute(lambda: decode(self.bundle.manifest, inferred), _are_many(texts))

    async def infer(self, texts: Sequence[str], *, thorough: bool = False) -> list[Inferred | None]:
        """None for a text with no tokens."""
        results, inputs = await compute(lambda: self._tokenise(texts), _are_many(texts))
        present = list(filter(None, results))
        outputs = iter(await self.backend.infer(inputs, thorough=thorough) if inputs else ())
        for result in present:
            result.outputs.extend(islice(outputs, len(result.windows)))
        await self._look_again(present)
        return results

    async def _look_again(self, results: list[Inferred]) -> None:
        manifest = self.bundle.manifest
        looks = [
            (each, look) for each in results for look in second_looks(each.windows, each.outputs, manifest)
        ]
        if not looks:
            return
        passages = [self._framed(each.ids[look.start : look.end]) for each, look in looks]
        distinct = list(dict.fromkeys(passages))
        # An early exit gives no tags, and these passages are known to be doubtful.
        outputs = dict(zip(distinct, await self.backend.infer(distinct, thorough=True), strict=True))
        for (each, look), passage in zip(looks, passages, strict=True):
            at = look.window
            each.outputs[at] = blended(each.windows[at], each.outputs[at], look, outputs[passage])

    def _tokenise(self, texts: Sequence[str]) -> tuple[list[Inferred | None], list[TokenIds]]:
        results: list[Inferred | None] = []
        inputs: list[TokenIds] = []
        for text in texts:
            ids, offsets = tokenise(self._tokenizer, text)
            cut = windows(text, [start for start, _ in offsets], self.bundle.manifest)
            inputs += [self._framed(ids[window.start : window.end]) for window in cut]
            results.append(Inferred(text, ids, offsets, cut, []) if cut else None)
        return results, inputs

    def _framed(self, ids: list[int]) -> tuple[int, ...]:
        opening, closing = self.bundle.manifest.control_tokens
        return (opening, *ids, closing)


def _are_many(texts: Sequence[str]) -> bool:
    return sum(map(len, texts)) > _CHARACTERS_ON_THE_LOOP
