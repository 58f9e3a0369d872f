"""Finds the Triton servers behind a URL, and spreads requests over those that hold our model.

gRPC's own round robin won't do. It looks a name up again only when a connection ends, so it misses new
pods, and it sends requests to a pod that is frozen, lacks our model or runs it in another precision.
"""

import asyncio
import math
import socket
import time
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray

from showcause_models.errors import BackendUnavailableError, SettingError
from showcause_models.triton_server import Address, Server

DEFAULT_PORT = 8001
SURVEY_SECONDS = 5.0
"""How often names are looked up again, and servers that failed are tried again, while there is work."""


def parse_hosts(url: str) -> list[tuple[str, int]]:
    hosts = []
    for part in url.split(","):
        try:
            split = urlsplit("//" + part.strip().removeprefix("grpc://"))
            if not split.hostname or split.path.strip("/") or "@" in split.netloc:
                raise ValueError
            split.hostname.encode("idna")
            hosts.append((split.hostname, split.port or DEFAULT_PORT))
        except ValueError:
            raise SettingError(
                "the Triton URL must be HOST:PORT of its gRPC service, or several with commas between"
            ) from None
    return hosts


async def look_up(name: str, port: int) -> set[Address]:
    found = await asyncio.get_running_loop().getaddrinfo(name, port, type=socket.SOCK_STREAM)
    return {Address(name, str(entry[4][0]), port) for entry in found}


class Pool:
    def __init__(self, url: str, deadline: float, make_server: Callable[[Address], Server]) -> None:
        self.precision: str | None = None
        """Set by the first server that passes, and then fixed, because cache keys are made from it."""
        self._deadline = deadline
        self._make_server = make_server
        self._addresses: dict[tuple[str, int], set[Address]] = {host: set() for host in parse_hosts(url)}
        self._lookup_fault = ""
        self._servers: dict[Address, Server] = {}
        self._exams: dict[Server, asyncio.Task[bool]] = {}
        self._survey: asyncio.Task[None] | None = None
        self._surveyed_at = -math.inf
        self._changed = asyncio.Event()

    @property
    def max_batch_size(self) -> int:
        return min(server.max_batch_size for server in self._usable())

    async def check(self) -> None:
        """Return as soon as one server has run the model afresh. The others' exams go on behind."""
        await asyncio.shield(self._start_survey())
        exams = {self._start_exam(server) for server in self._listed()}
        while exams:
            done, exams = await asyncio.wait(exams, return_when=asyncio.FIRST_COMPLETED)
            if any(not exam.cancelled() and exam.result() for exam in done):
                return
        raise self._unavailable()

    async def prepare(self) -> None:
        """Wait only if no server is known to work."""
        if all(server.fault for server in self._listed()):
            await self.check()

    async def run(self, inputs: Mapping[str, NDArray[np.int32]]) -> dict[str, NDArray[Any]]:
        """Run one request, and if that fails, once more on another server."""
        try:
            return await self._run_once(inputs)
        except BackendUnavailableError:
            await self._wait_for_newcomers()
            return await self._run_once(inputs)

    async def close(self) -> None:
        tasks = [*self._exams.values(), *filter(None, [self._survey])]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        servers, self._servers, self._exams = self._servers, {}, {}
        for server in servers.values():
            await server.close()

    async def _run_once(self, inputs: Mapping[str, NDArray[np.int32]]) -> dict[str, NDArray[Any]]:
        if time.monotonic() - self._surveyed_at > SURVEY_SECONDS:
            self._start_survey()
        while not (free := [server for server in self._usable() if server.in_flight < server.room]):
            self._changed.clear()
            await self._changed.wait()
        try:
            return await min(free, key=lambda server: (server.in_flight, server.last_used)).run(inputs)
        finally:
            self._changed.set()

    async def _wait_for_newcomers(self) -> None:
        """After a pause, the server that replaced a failed one is still being looked up or examined."""
        if self._survey and not self._survey.done():
            await asyncio.shield(self._survey)
        exams = set(self._exams.values())
        while exams and all(server.fault for server in self._listed()):
            _, exams = await asyncio.wait(exams, return_when=asyncio.FIRST_COMPLETED)

    def _listed(self) -> list[Server]:
        current = set().union(*self._addresses.values())
        return [server for address, server in self._servers.items() if address in current]

    def _usable(self) -> list[Server]:
        if usable := [server for server in self._listed() if not server.fault]:
            return usable
        raise self._unavailable()

    def _unavailable(self) -> BackendUnavailableError:
        faults = [*(server.fault for server in self._listed()), self._lookup_fault]
        known = [fault for fault in faults if fault]
        return BackendUnavailableError("; ".join(known[:3]) or "Triton's servers have changed")

    def _start_survey(self) -> asyncio.Task[None]:
        if self._survey is None or self._survey.done():
            self._surveyed_at = time.monotonic()
            self._survey = asyncio.create_task(self._take_survey())
        return self._survey

    async def _take_survey(self) -> None:
        self._lookup_fault = ""
        await asyncio.gather(*(self._update_addresses(*host) for host in self._addresses))
        for address in sorted(set().union(*self._addresses.values()) - self._servers.keys()):
            self._servers[address] = self._make_server(address)
        listed = self._listed()
        for server in list(self._servers.values()):
            if server in listed and server.fault:
                self._start_exam(server)
            elif server not in listed and not server.in_flight:
                await self._forget(server)

    async def _update_addresses(self, name: str, port: int) -> None:
        try:
            self._addresses[name, port] = await asyncio.wait_for(look_up(name, port), self._deadline)
        except OSError as error:
            # The servers that we know may be well, so a failure of DNS doesn't drop them.
            self._lookup_fault = f"Triton's host {name} can't be looked up: {error.strerror or 'no answer'}"

    async def _forget(self, server: Server) -> None:
        del self._servers[server.address]
        if exam := self._exams.pop(server, None):
            exam.cancel()
        await server.close()

    def _start_exam(self, server: Server) -> asyncio.Task[bool]:
        if server not in self._exams or self._exams[server].done():
            self._exams[server] = asyncio.create_task(self._examine(server))
        return self._exams[server]

    async def _examine(self, server: Server) -> bool:
        try:
            await server.examine()
            self.precision = self.precision or server.precision
            if server.precision != self.precision:
                raise server.fail(
                    f"runs the model in {server.precision}, and this process began with {self.precision}:"
                    " restart it to change"
                )
        except BackendUnavailableError:
            return False
        else:
            server.fault = None
            return True
        finally:
            self._changed.set()
