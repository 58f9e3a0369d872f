"""The order of the pipeline's steps, in interleavings that a real broker can't be made to give at will."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from showcause_models.errors import ShowcauseError
from showcause_workers.health import Health
from showcause_workers.inbox import Inbox, Position
from showcause_workers.pipeline import Pipeline
from tests.worker.test_inbox import PARTITION, record


class Stage:
    """Holds what it is given until the test lets it through."""

    def __init__(self):
        self.given, self.passed = [], []
        self._gate = None

    async def hold(self, records):
        self.given += records
        if records:
            self._gate = asyncio.get_running_loop().create_future()
            await self._gate
        self.passed += records
        return records

    def let_through(self, error=None):
        if self._gate and not self._gate.done():
            self._gate.set_exception(error) if error else self._gate.set_result(None)

    decide = deliver = hold


class Rig:
    def __init__(self):
        self.inbox, self.deciding, self.delivering = Inbox(), Stage(), Stage()
        self.health = Health(stall_seconds=0)
        self.agent = asyncio.create_task(
            self.inbox.hand_out(Pipeline(self.deciding, self.delivering, self.health).handle)
        )
        self.next_offset = 0

    @property
    def acknowledged(self):
        return self.inbox.acknowledged.get(PARTITION, 0)

    async def do(self, *steps):
        for step in steps:
            match step:
                case "record":
                    self.inbox.put([record(self.next_offset)])
                    self.next_offset += 1
                case "position":
                    self.inbox.put([Position(PARTITION, self.next_offset)])
                case "decide":
                    self.deciding.let_through()
                case "confirm":
                    self.delivering.let_through()
                case "refuse":
                    self.delivering.let_through(ShowcauseError("refused"))
                case "give up":
                    await self.inbox.revoke(0)
                    self.next_offset = self.acknowledged
            for _ in range(20):
                await asyncio.sleep(0)


def offsets(records):
    return [each.offset for each in records]


@given(
    st.lists(
        st.sampled_from(3 * ["record", "position", "decide", "confirm"] + ["refuse", "give up"]), min_size=25
    )
)
def test_nothing_is_acknowledged_past_an_unconfirmed_record(steps):
    async def run():
        rig = Rig()
        for step in steps:
            await rig.do(step)
            assert set(range(rig.acknowledged)) <= set(offsets(rig.delivering.passed))
        if rig.agent.done():
            assert isinstance(rig.agent.exception(), ShowcauseError)
        else:
            await rig.do(*3 * ["decide", "confirm"])
            assert rig.acknowledged == rig.next_offset

    asyncio.run(run())


def test_one_batch_and_no_more_is_decided_while_another_is_delivered():
    async def run():
        rig = Rig()
        await rig.do(*3 * ["record", "decide"])
        assert (offsets(rig.deciding.passed), offsets(rig.delivering.given)) == ([0, 1], [0])
        await rig.do("confirm")
        assert (offsets(rig.deciding.given), offsets(rig.delivering.given)) == ([0, 1, 2], [0, 1])

    asyncio.run(run())


def test_a_revocation_waits_for_both_batches_in_hand_and_starts_no_other(caplog):
    async def run():
        rig = Rig()
        await rig.do("record", "decide", "record", "record")
        revocations = asyncio.gather(rig.inbox.revoke(60), rig.inbox.revoke(60))
        await rig.do("wait", "confirm", "decide")
        assert not revocations.done()
        await rig.do("confirm")
        assert revocations.done()
        assert (offsets(rig.deciding.given), rig.acknowledged) == ([0, 1], 2)

    asyncio.run(run())
    assert "batch_given_up" not in caplog.text


def test_a_refusal_ends_the_agent_though_no_more_posts_arrive():
    async def run():
        rig = Rig()
        await rig.do("record", "decide", "refuse")
        with pytest.raises(ShowcauseError, match="refused"):
            rig.agent.result()

    asyncio.run(run())


def test_a_stall_in_deciding_shows_after_the_batch_before_it_is_delivered():
    async def run():
        rig = Rig()
        await rig.do("record", "decide", "record", "confirm")
        assert not rig.health.alive
        await rig.do("decide", "confirm")
        assert rig.health.alive

    asyncio.run(run())
