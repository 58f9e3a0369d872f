"""Keeping long computations off the event loop, and sparing short ones the trip to a thread."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


async def compute(work: Callable[[], T], in_a_thread: bool) -> T:
    return await asyncio.to_thread(work) if in_a_thread else work()
