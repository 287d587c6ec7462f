"""The app's routes in this process, used as its page uses them."""

import json
import os
import secrets
import time
from contextlib import contextmanager
from unittest.mock import patch
from urllib.parse import unquote

import numpy as np
from starlette.applications import Starlette
from starlette.testclient import TestClient

from tumorsense.app.routes import PREFIX, lifespan, routes
from tumorsense.app.settings import MODEL_VARIABLE


@contextmanager
def app_client(model, **environment):
    """Give a client of the app with this model folder. Only one can be open at a time."""
    app = Starlette(routes=routes(), lifespan=lifespan)
    with (
        patch.dict(os.environ, {MODEL_VARIABLE: str(model)} | environment),
        TestClient(app, f"http://testserver/{PREFIX}/") as client,
    ):
        yield client


class Visitor:
    """One browser. A `row` is one of what `add` and `rows` return."""

    def __init__(self, client):
        self.client, self.key = client, secrets.token_hex(16)

    def send(self, method, path, content=None, **query):
        headers = {"X-Visitor": self.key, "Accept-Encoding": "gzip"}
        return self.client.request(method, path, content=content, params=query, headers=headers)

    def ask(self, method, path, content=None, **query):
        reply = self.send(method, path, content, **query)
        assert reply.is_success, reply.text
        return reply

    def add(self, files):
        """Upload bytes by name, and return all rows once they have been analysed."""
        upload = f"uploads/{self.ask('POST', 'uploads').json()['id']}"
        for name, content in files.items():
            self.ask("PUT", upload, content, name=name)
        self.ask("POST", upload)
        return self.rows()

    def rows(self):
        deadline = time.monotonic() + 240
        while (listed := self.ask("GET", "list").json())["busy"]:
            assert time.monotonic() < deadline, "The queue has stopped."
            time.sleep(0.2)
        return listed["rows"]

    def detail(self, row):
        return self.ask("GET", f"cases/{row['id']}").json()

    def change(self, row, method, what, content=None, **query):
        """Correct a scan, and return its new detail."""
        path = f"cases/{row['id']}/{what}"
        return self.ask(method, path, content, revision=row["revision"], **query).json()

    def layer(self, row, what, **query):
        """Return voxels with the axes (z, y, x), and the affine from (x, y, z) to RAS."""
        reply = self.ask("GET", f"cases/{row['id']}/{what}", **query)
        grid = json.loads(reply.headers["X-Grid"])
        values = np.frombuffer(reply.content, "<f2" if "window" in grid else np.uint8)
        return values.reshape(grid["shape"][::-1]), np.array(grid["affine"])

    def paint(self, row, where, value):
        """Give one value to the voxels where an array like `layer`'s is true."""
        indices = np.flatnonzero(where).astype("<u4")
        return self.change(
            row, "PATCH", "labels", indices.tobytes() + bytes([value] * len(indices))
        )

    def file(self, kind, row=None, **query):
        """Return the name and bytes of one scan's download, or of the whole list's."""
        reply = self.ask(
            "GET", f"cases/{row['id']}/files/{kind}" if row else f"files/{kind}", **query
        )
        return unquote(reply.headers["Content-Disposition"].partition("''")[2]), reply.content

    def record(self, row, **query):
        return json.loads(self.file("json", row, **query)[1])
