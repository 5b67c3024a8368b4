"""llama.cpp's own server, on loopback: pytest -m optional. docs/ask.md says what to install."""

import shutil
import socket

import pytest

import geoloc
from tests.crawler.test_real_software import running
from tests.studies import query

pytestmark = pytest.mark.optional


def test_llama_cpp_takes_our_requests_and_holds_its_answers_to_the_schema(db, tmp_path):
    if not shutil.which("llama-server"):
        pytest.skip("llama.cpp's llama-server is not on the PATH")
    from tests.asking.small_model import write_small_model

    write_small_model(model := tmp_path / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ("--model", model, "--host", "127.0.0.1", "--port", port, "--threads", 1, "--parallel", 1)
    with running("llama-server", *options, "--ctx-size", 4096, ready="listening on"):
        summary = geoloc.ask(db, f"http://127.0.0.1:{port}", "small", max_users=6).iloc[0]
    # A model this small may give a confidence above 1, which counts as broken.
    assert sum(summary.answers.values()) == 6 and summary.answers["placed"] >= 3
    assert len(query(db, "select * from guesses")) == 6
