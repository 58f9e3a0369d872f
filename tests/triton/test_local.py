"""The Triton server that the demo and the tests start."""

import socket
import time
from types import SimpleNamespace

import pytest

from showcause_models.errors import SettingError
from showcause_training.triton import local


def test_every_port_is_open_as_soon_as_it_has_started(start_triton, monkeypatch):
    # A pause between polls would usually hide the moment at which only some ports are open.
    monkeypatch.setattr(local, "time", SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: None))
    server = start_triton()
    for port in (server.metrics_port, server.http_port, server.grpc_port):
        with socket.socket() as probe:
            assert probe.connect_ex((local.HOST, port)) == 0


def test_a_missing_setpriv_is_named(monkeypatch):
    monkeypatch.setattr(local, "find_server", lambda: "tritonserver")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(SettingError, match="setpriv"), local.LocalTriton():
        pass
