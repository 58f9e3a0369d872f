"""`showcause` with a bug planted in it: `python planted.py BUG worker`."""

import asyncio
import sys
import threading


def program(bug):
    return [sys.executable, __file__, bug]


def acknowledge_early():
    from showcause_workers.pipeline import Pipeline

    deliver = Pipeline._deliver

    async def mutant(self, batch, outcomes):
        batch.acknowledge()
        await deliver(self, batch, outcomes)

    Pipeline._deliver = mutant


def _on_reading(texts_trip):
    from showcause_models.scorer import Scorer

    read = Scorer.read

    async def mutant(self, texts, thorough):
        await texts_trip(texts)
        return await read(self, texts, thorough=thorough)

    Scorer.read = mutant


def hang_the_model():
    _on_reading(lambda _: asyncio.to_thread(threading.Event().wait))


def block_the_loop():
    def block(_):
        print('{"event": "blocked"}', flush=True)
        threading.Event().wait()

    _on_reading(block)


def fail_on_one_word():
    async def trip(texts):
        for text in texts:
            if "tripwire" in text:
                raise KeyError(text)

    _on_reading(trip)


def fail_on_everything():
    async def trip(texts):
        raise KeyError(texts[0])

    _on_reading(trip)


if __name__ == "__main__":
    from showcause_cli.main import main

    globals()[sys.argv.pop(1)]()
    main()
