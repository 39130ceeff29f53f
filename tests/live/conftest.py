import pytest

from tests.live.small_model import find_llama_server, serve


@pytest.fixture(scope="session")
def llama_server():
    if not find_llama_server():
        pytest.fail("Install llama.cpp and put llama-server on PATH, or set LLAMA_SERVER to it.")
    with serve() as base_url:
        yield base_url
