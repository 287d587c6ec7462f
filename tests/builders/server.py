"""The HTTP server in a thread, on loopback, and uploads that misbehave in its workers."""

import http.client
import os
import signal
import time
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Thread

import httpx

from tumorsense.readers.samples import sample_scans
from tumorsense.server.answers import answer
from tumorsense.server.run import open_server
from tumorsense.server.settings import Settings
from tumorsense.writers.overlay import encode, grey_view

FORM_TYPE = "multipart/form-data; boundary=edge"
FORM_START = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="a.png"\r\n\r\n'


@contextmanager
def serving(model=None, **settings):
    """Yield a client of a new server."""
    with open_server("127.0.0.1", 0, model, Settings(**{"workers": 1} | settings)) as server:
        thread = Thread(target=server.run)
        thread.start()
        try:
            with httpx.Client(base_url=server.url, timeout=120, trust_env=False) as client:
                yield client
        finally:
            server.stop()
            thread.join()


def scan_png():
    return encode(grey_view(sample_scans()[1].pixels))


def post(client, content, name="scan.png", **options):
    return client.post("/v1/analyze", files={"file": (name, content)}, params=options)


@contextmanager
def begun_upload(client, headers):
    """Yield a connection that has sent a request's headers, and none of its body."""
    url = client.base_url
    with closing(http.client.HTTPConnection(url.host, url.port, timeout=120)) as connection:
        connection.putrequest("POST", "/v1/analyze")
        for name, value in ({"Content-Type": FORM_TYPE} | headers).items():
            connection.putheader(name, value)
        connection.endheaders()
        yield connection


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def faulty_answer(analyzer, file, options):
    """Stand in for `answer` in a worker, and do what the upload's name says."""
    if file.name == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if file.name == "bug":
        raise KeyError("Doe^Jane")
    if file.name == "pid":
        return str(os.getpid())
    if file.name == "wait":  # For the file whose path it holds, counting its turns beside that.
        gate = Path(file.path.read_text())
        with gate.with_name("turns").open("a") as turns:
            turns.write("x")
        until(gate.exists)
        return "{}"
    return answer(analyzer, file, options)
