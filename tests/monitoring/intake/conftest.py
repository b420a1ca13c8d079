import pytest

from tests.conftest import empty_database
from tests.service import Service


@pytest.fixture(scope="module")
def service(database_kind, tmp_path_factory):
    """Not the shared one: hundreds of places would go stale there, and their alerts reach other tests."""
    with empty_database(database_kind) as url:
        own = Service(tmp_path_factory.mktemp("intake"), url)
        try:
            yield own.start()
        finally:
            own.kill()


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "ftp").mkdir()
    return path
