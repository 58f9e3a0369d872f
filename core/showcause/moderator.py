"""The engine behind ordinary, blocking calls."""

import asyncio
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, get_args

from showcause.decision import Decision
from showcause.post import BadPostError, Markup, Post, PostFormat
from showcause_models.errors import ShowcauseError

if TYPE_CHECKING:
    from showcause.engine import Engine

_POSTS_AT_ONCE = 1_000


class Moderator:
    """Decides posts in this process. Make one and share it: it is safe to call from any thread.

    `model` is a bundle's folder and `policy` a policy file; both have defaults. A wrong one raises
    `SettingError`. Calls block, so in async code use `await asyncio.to_thread(moderator.check, text)`.
    With `early_exit`, clearly harmless text skips the network's later layers.
    """

    def __init__(
        self,
        *,
        model: str | os.PathLike[str] | None = None,
        policy: str | os.PathLike[str] | None = None,
        threads: int | None = None,
        early_exit: bool = True,
    ) -> None:
        if threads is not None and threads < 0:
            raise ValueError(f"threads must be 1 or more, or None for one a core, not {threads}")
        folder, file = (None if path is None else Path(path).absolute() for path in (model, policy))
        self._build = partial(_embedded_engine, folder, file, threads, early_exit)
        self._closed = False
        self._lock = threading.Lock()
        self._start()

    def check(
        self,
        text: str,
        *,
        id: str | int | None = None,
        community: str | int | None = None,
        author: Any = None,
        meta: Any = None,
        markup: Markup = "plain",
    ) -> Decision:
        """Decide one text. Raises `BadPostError` if an argument has the wrong type or is too large."""
        post = {"text": text, "id": id, "community": community, "author": author, "meta": meta}
        return self._submit([_format(markup).extract(post)]).result()[0]

    def check_many(
        self, posts: Iterable[str | Mapping[str, Any]], *, markup: Markup = "plain"
    ) -> list[Decision]:
        """Decide texts, or dicts in the post format, in order. Much faster than one call each."""
        if isinstance(posts, str | Mapping):
            raise TypeError("check_many takes a list of posts; for one text, use check")
        checked = _checked(posts, _format(markup))
        decisions: list[Decision] = []
        while chunk := list(islice(checked, _POSTS_AT_ONCE)):
            decisions += self._submit(chunk).result()
        return decisions

    def close(self) -> None:
        """Finish the calls in hand and release the model. A program may also just exit."""
        with self._lock:
            self._closed = True
            self._stop()
        self._runner.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def _start(self) -> None:
        self._runner = _Runner(self._build)
        self._stop = weakref.finalize(self, self._runner.stop)
        # At exit Python has already shut down the thread pools that closing would use.
        self._stop.atexit = False

    def _submit(self, posts: list[Post]) -> Future[list[Decision]]:
        with self._lock:
            if self._closed:
                raise ShowcauseError("this Moderator is closed")
            if self._runner.pid != os.getpid():
                # Threads don't survive a fork, as under gunicorn --preload. The old engine is kept,
                # since freeing it would wait for threads that are gone.
                self._inherited = self._runner
                self._start()
            return self._runner.submit(posts)


def _format(markup: Markup) -> PostFormat:
    if markup not in get_args(Markup):
        raise ValueError(f"markup must be one of {', '.join(get_args(Markup))}")
    return PostFormat(markup={"text": markup})


def _checked(posts: Iterable[str | Mapping[str, Any]], post_format: PostFormat) -> Iterator[Post]:
    for index, post in enumerate(posts):
        try:
            yield post_format.extract(dict(post) if isinstance(post, Mapping) else {"text": post})
        except BadPostError as error:
            raise BadPostError(error.reason, f"post {index}: {error}") from None


class _Runner(threading.Thread):
    """Owns an engine and its event loop, apart from any loop of the caller's."""

    def __init__(self, build: Callable[[], "Engine"]) -> None:
        super().__init__(name="showcause", daemon=True)
        self.pid = os.getpid()
        self._engine = build()
        self._loop = asyncio.new_event_loop()
        self.start()

    def submit(self, posts: list[Post]) -> Future[list[Decision]]:
        return asyncio.run_coroutine_threadsafe(self._engine.decide(posts), self._loop)

    def stop(self) -> None:
        if self.pid == os.getpid():
            self._loop.call_soon_threadsafe(self._loop.stop)

    def run(self) -> None:
        self._loop.run_forever()
        self._loop.run_until_complete(self._finish())
        self._loop.close()
        del self._engine

    async def _finish(self) -> None:
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)
        await self._engine.close()


def _embedded_engine(
    model: Path | None, policy: Path | None, threads: int | None, early_exit: bool
) -> "Engine":
    # Imported here so that a consumer that only reads decisions doesn't load ONNX Runtime.
    from showcause.cache import MemoryCache
    from showcause.engine import Engine
    from showcause.policy import Policy
    from showcause_models.bundle import Bundle
    from showcause_models.embedded import EmbeddedBackend
    from showcause_models.scorer import Scorer

    bundle = Bundle.load(model)
    rules = Policy.load(policy, bundle)
    return Engine(
        Scorer(bundle, EmbeddedBackend(bundle, threads, early_exit=early_exit)), MemoryCache(), rules
    )
