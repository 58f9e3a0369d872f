import asyncio
import gc
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from showcause import BadPostError, Moderator, SettingError, ShowcauseError

TEXTS = [f"this is post number {number} " * (1 + number % 7) for number in range(60)]


@pytest.fixture
def moderator(tiny_bundle):
    with Moderator(model=str(tiny_bundle)) as moderator:
        yield moderator


def python(script, *arguments):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_single_checks_from_many_threads_agree_with_one_batch(moderator, tiny_bundle):
    with ThreadPoolExecutor(8) as pool:
        singles = list(pool.map(moderator.check, TEXTS))
    with Moderator(model=tiny_bundle) as other:
        batch = other.check_many(iter(TEXTS))
    assert [(each.labels, each.spans) for each in singles] == [(each.labels, each.spans) for each in batch]
    assert len({each.score for each in batch}) > 1


def test_it_can_be_called_inside_a_running_loop(moderator):
    async def handler():
        return moderator.check("hello", id=7, community="news", author="kim", meta={"a": 1})

    decision = asyncio.run(handler())
    assert (decision.id, decision.community, decision.author, decision.meta) == (7, "news", "kim", {"a": 1})


def test_an_empty_text_is_allowed_and_dicts_keep_their_ids(moderator):
    empty, post = moderator.check_many(["", {"id": "a", "text": "hello"}])
    assert (empty.action, empty.score, "id" in empty.to_dict(), post.id) == ("allow", 0, False, "a")


def test_wrong_arguments_are_refused(moderator, tiny_bundle, tmp_path):
    with pytest.raises(BadPostError, match="must be a string"):
        moderator.check(b"bytes")
    with pytest.raises(BadPostError, match="post 2: 'text' must be a string") as refused:
        moderator.check_many(["a", "b", float("nan")])
    assert refused.value.reason == "bad_text"
    with pytest.raises(TypeError, match="use check"):
        moderator.check_many("one text")
    with pytest.raises(ValueError, match="markup"):
        moderator.check("a", markup="bbcode")
    with pytest.raises(ValueError, match="threads must be 1 or more"):
        Moderator(model=tiny_bundle, threads=-1)
    with pytest.raises(SettingError, match=r"gone\.toml"):
        Moderator(model=tiny_bundle, policy=tmp_path / "gone.toml")


def test_a_closed_moderator_refuses_rather_than_hangs(moderator):
    moderator.close()
    with pytest.raises(ShowcauseError, match="closed"):
        moderator.check("hello")


def test_a_dropped_moderator_ends_its_thread(tiny_bundle):
    before = set(threading.enumerate())
    moderator = Moderator(model=tiny_bundle)
    (thread,) = set(threading.enumerate()) - before
    del moderator
    gc.collect()
    thread.join(60)
    assert not thread.is_alive()


def test_it_works_after_a_fork_and_exits_cleanly_unclosed(tiny_bundle):
    script = """if True:
        import os, signal, sys, showcause
        print("onnxruntime" in sys.modules, flush=True)
        moderator = showcause.Moderator(model=sys.argv[1])
        moderator.check("warm")
        child = os.fork()
        signal.alarm(100)
        print(moderator.check("hello").score, flush=True)
        if child:
            sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    heavy_import, *scores = python(script, tiny_bundle)
    assert (heavy_import, len(scores), len(set(scores))) == ("False", 2, 1)
