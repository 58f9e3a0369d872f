import asyncio

from aiokafka import ConsumerRecord, TopicPartition
from hypothesis import given
from hypothesis import strategies as st

from showcause_workers.inbox import BATCH_BYTES, BATCH_RECORDS, Inbox, Position

PARTITION = TopicPartition("posts", 0)


def record(offset, size=1):
    return ConsumerRecord("posts", 0, offset, 0, 0, None, bytes(size), None, 0, size, ())


@given(
    st.lists(st.tuples(st.sampled_from([0, 10, 50_000, 200_000]), st.sampled_from([1, 3, 40])), max_size=20)
)
def test_batches_are_bounded_and_hold_every_record_once_in_order(runs):
    sizes = [size for size, count in runs for _ in range(count)] + [1] * 600
    records = [record(2 * index, size) for index, size in enumerate(sizes)]
    batches = []

    async def run():
        inbox, done = Inbox(), asyncio.Event()

        async def handle(handed_out):
            async for batch in handed_out:
                batches.append(batch.records)
                batch.acknowledge()
                if inbox.acknowledged[PARTITION] == 10**7:
                    done.set()

        inbox.put([*records, Position(PARTITION, 10**7)])
        agent = asyncio.create_task(inbox.hand_out(handle))
        await done.wait()
        agent.cancel()

    asyncio.run(run())
    assert [each for batch in batches for each in batch] == records
    for batch in batches:
        assert len(batch) == 1 or sum(len(each.value) for each in batch) <= BATCH_BYTES
        assert len(batch) <= BATCH_RECORDS


def test_a_full_inbox_has_no_room_until_a_revocation_gives_up_the_batch_and_all_that_follow_it():
    async def run():
        inbox, begun, offsets = Inbox(), asyncio.Event(), []

        async def handle(batches):
            offsets.append((await anext(batches)).records[0].offset)
            begun.set()
            await asyncio.Event().wait()

        inbox.put([record(0, BATCH_BYTES), record(1, BATCH_BYTES)])
        agent, room = asyncio.create_task(inbox.hand_out(handle)), asyncio.create_task(inbox.room())
        await begun.wait()
        assert not room.done()
        await inbox.revoke(0)
        await room

        begun.clear()
        inbox.put([record(0)])
        await begun.wait()
        agent.cancel()
        assert (offsets, inbox.acknowledged) == ([0, 0], {})

    asyncio.run(run())
