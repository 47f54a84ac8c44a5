"""A real server on a loopback port, around a model that is a Python function."""

import asyncio
import threading
from contextlib import AsyncExitStack

import pytest
import requests
from tests.support.scripted import scramble, scripted

from edgemt.server.serving import listening
from edgemt.server.settings import Settings


class Server:
    """Its model fails on "boom", and stays in a sentence with "wait" until `gate` is set."""

    def __init__(self, pair=("en", "de"), **settings):
        self.held, self.gate = threading.Event(), threading.Event()
        self.translator, self.engine = scripted(self._script, *pair)
        self._loop, self._stack = asyncio.new_event_loop(), AsyncExitStack()
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()
        context = listening(self.translator, Settings(port=0, **settings))
        self.url = self._run(self._stack.enter_async_context(context))
        self.port = int(self.url.rpartition(":")[2])

    def get(self, path, **options):
        return requests.get(self.url + path, timeout=60, **options)

    def post(self, path, **options):
        return requests.post(self.url + path, timeout=60, **options)

    def translate(self, q, headers=None, **fields):
        fields = {"q": q, "source": "en", "target": "de", **fields}
        return self.post("/translate", json=fields, headers=headers)

    def upload(self, name, data, **fields):
        fields = {"source": "en", "target": "de", **fields}
        return self.post("/translate_file", data=fields, files={"file": (name, data)})

    def stop(self):
        self._run(self._stack.aclose())

    def close(self):
        self.gate.set()
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    def _script(self, text):
        if "boom" in text:
            raise RuntimeError(f"cannot translate {text}")
        if "wait" in text:
            self.held.set()
            assert self.gate.wait(60)
        return scramble(text)


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def start():
    """`start(**settings)` gives a Server that lasts for the test."""
    servers = []
    yield lambda **settings: servers.append(Server(**settings)) or servers[-1]
    for server in servers:
        server.close()


@pytest.fixture
def server(start):
    return start()
