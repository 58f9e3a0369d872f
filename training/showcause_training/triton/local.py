"""Runs the real Triton server on loopback, for the demo, the tests and the check of a new plan."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Self

from showcause_models.bundle import Bundle
from showcause_models.errors import SettingError, ShowcauseError
from showcause_training.triton.repository import export

HOST = "127.0.0.1"
START_SECONDS = 300


def find_server() -> str:
    """The checkout's `tritonserver`, which `scripts/install-triton` makes, or else the one on PATH."""
    installed = Path(__file__).parents[3] / ".servers" / "triton" / "bin"
    if program := shutil.which("tritonserver", path=installed) or shutil.which("tritonserver"):
        return program
    raise SettingError(
        "no Triton: run scripts/install-triton in showcause's folder, or put tritonserver on PATH"
    )


class LocalTriton:
    """A server with the bundles in their CPU form. `with` starts it, and leaves no process or file behind.

    Every method blocks. It can be stopped and started again at the same `url`.
    """

    def __init__(self, *bundles: Bundle, flags: Sequence[str] = ()) -> None:
        self._program = find_server()
        if not shutil.which("setpriv"):
            raise SettingError("starting Triton needs setpriv, from util-linux, on PATH")
        self._flags = flags
        self._scratch = tempfile.TemporaryDirectory(prefix="showcause-triton-")
        self._shared_memory_prefix = Path(self._scratch.name).name
        self._process: subprocess.Popen[bytes] | None = None
        self.log = Path(self._scratch.name, "triton.log")
        self.repository = Path(self._scratch.name, "repository")
        self.repository.mkdir()
        self.grpc_port, self.http_port, self.metrics_port = _free_ports(3)
        self.url = f"{HOST}:{self.grpc_port}"
        for bundle in bundles:
            export(bundle, self.repository, "python", instances=1)

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pid(self) -> int | None:
        """Also the id of the process group that holds the server and its model processes."""
        return self._process.pid if self._process else None

    def start(self) -> None:
        """Return once the models are warm and every port is open. Does nothing if it is already running."""
        if self._process:
            return
        with self.log.open("wb") as log:
            self._process = subprocess.Popen(
                self._command(), stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        give_up = time.monotonic() + START_SECONDS
        while not self._ready():
            if self._process.poll() is not None or time.monotonic() > give_up:
                self.stop()
                raise ShowcauseError(f"Triton did not start: {self._cause()}")
            time.sleep(0.1)

    def stop(self) -> None:
        """Kill it. It holds no state, and a polite stop takes seconds."""
        process, self._process = self._process, None
        if process is None:
            return
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        for region in Path("/dev/shm").glob(f"{self._shared_memory_prefix}*"):
            region.unlink(missing_ok=True)

    def close(self) -> None:
        self.stop()
        self._scratch.cleanup()

    def _command(self) -> list[str]:
        ports = {"grpc": self.grpc_port, "http": self.http_port, "metrics": self.metrics_port}
        return [
            # The kernel kills it once the thread that started it is gone, even after a `kill -9`.
            *("setpriv", "--pdeathsig=KILL"),
            self._program,
            f"--model-repository={self.repository}",
            "--disable-auto-complete-config",
            f"--backend-config=python,shm-region-prefix-name={self._shared_memory_prefix}",
            *(f"--{service}-address={HOST}" for service in ports),
            *(f"--{service}-port={port}" for service, port in ports.items()),
            *self._flags,
        ]

    def _ready(self) -> bool:
        # Triton reports ready before it opens its metrics port.
        return _answers(self.http_port, "/v2/health/ready") and _answers(self.metrics_port, "/metrics")

    def _cause(self) -> str:
        lines = self.log.read_text(encoding="utf-8", errors="replace").splitlines() or ["it wrote no log"]
        # Not just any error: with no GPU it logs some and goes on.
        return next((line for line in lines if "failed to load" in line), lines[-1])


def _answers(port: int, path: str) -> bool:
    try:
        with contextlib.closing(HTTPConnection(HOST, port, timeout=5)) as connection:
            connection.request("GET", path)
            return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False


def _free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as held:
        return [held.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]
