import pytest

from tests.live.models import serve


@pytest.fixture(scope="session")
def llama_server():
    with serve() as base_url:
        yield base_url
