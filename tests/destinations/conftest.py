import pytest

from tests.destinations.support import Builder, Database, Lake


@pytest.fixture
def build(tmp_path_factory):
    return Builder(tmp_path_factory.mktemp("parts"))


@pytest.fixture
def database(request):
    return Database(request.getfixturevalue("postgres_server").new_database())


@pytest.fixture
def lake(tmp_path):
    return Lake(f"delta+{(tmp_path / 'the lake').as_uri()}")


@pytest.fixture
def s3_lake(request):
    return Lake(f"delta+s3://{request.getfixturevalue('s3_server').new_bucket()}/lake")


@pytest.fixture(params=["database", "lake", "s3_lake"])
def destination(request):
    return request.getfixturevalue(request.param)
