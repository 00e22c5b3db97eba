import pytest

from tests.support.browser import launched


@pytest.fixture(scope="module")
def browser(request):
    """Chromium, unless the test is marked `in_each_browser`."""
    with launched(getattr(request, "param", "chromium")) as running:
        yield running
