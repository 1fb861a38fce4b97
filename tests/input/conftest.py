import pytest


@pytest.fixture
def site(site):
    return site.model("n: int")
