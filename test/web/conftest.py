import pytest
from web.browsing import CHROMIUM, chromium


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("Chromium is not on PATH")
    with chromium() as launched:
        yield launched
