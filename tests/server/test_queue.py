import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.builders.server import FORM_START, begun_upload, faulty_answer, post, serving, until
from tumorsense.server import answers


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


@pytest.fixture(scope="module")
def client(scratch, ball_model):
    """A server with one worker and two places in its queue, whose uploads can misbehave."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
        patch.setattr(answers, "answer", faulty_answer)
        patch.setattr("tempfile.tempdir", str(scratch))
        with serving(ball_model, queue=2) as client:
            yield client
    assert not list(scratch.iterdir())


def wait_for(client, analyses):
    until(lambda: client.get("/health").json() == {"status": "ok", "analyses": analyses})


def test_a_full_queue_says_to_retry_while_health_still_answers(client, png, tmp_path):
    gate = tmp_path / "gate"
    with ThreadPoolExecutor(3) as threads:
        held = [threads.submit(post, client, bytes(gate), "wait") for _ in range(3)]
        wait_for(client, 3)
        refused = post(client, png)
        gate.touch()
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert [each.result().status_code for each in held] == [200] * 3
    assert post(client, png).status_code == 200


def test_a_caller_who_gave_up_costs_no_analysis(client, tmp_path):
    gate = tmp_path / "gate"
    body = FORM_START.replace(b"a.png", b"wait") + bytes(gate) + b"\r\n--edge--\r\n"
    with ThreadPoolExecutor(1) as threads:
        threads.submit(post, client, bytes(gate), "wait")
        wait_for(client, 1)
        with begun_upload(client, {"Content-Length": len(body)}) as upload:
            upload.send(body)
            wait_for(client, 2)
        wait_for(client, 2)  # A round trip, by which the server has seen it leave.
        gate.touch()
    wait_for(client, 0)
    assert (tmp_path / "turns").read_text() == "x"


def test_a_crash_costs_only_its_own_request_and_leaves_no_upload(client, png, tmp_path, scratch):
    gate = tmp_path / "gate"
    with ThreadPoolExecutor(3) as threads:
        sent = []
        for upload in [(bytes(gate), "wait"), (png, "crash"), (png, "behind.png")]:
            sent.append(threads.submit(post, client, *upload))
            wait_for(client, len(sent))
        gate.touch()
    before, crashed, behind = (each.result() for each in sent)
    assert (before.status_code, crashed.status_code, behind.status_code) == (200, 422, 200)
    assert "crashed the decoder" in crashed.json()["detail"]
    assert behind.json()["path"] == "behind.png"
    assert not list(scratch.glob("*/upload"))


def test_a_worker_that_was_killed_while_idle_costs_no_request(client, png):
    worker = post(client, b"", "pid").json()
    os.kill(worker, signal.SIGKILL)
    os.waitid(os.P_PID, worker, os.WEXITED | os.WNOWAIT)
    assert post(client, png).status_code == 200


def test_a_bug_is_logged_without_what_it_quotes(client, caplog):
    response = post(client, b"", "bug")
    assert response.status_code == 500
    assert "KeyError" in caplog.text
    assert "Doe" not in caplog.text + response.text
