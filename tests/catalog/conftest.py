import pytest

from tests.support.api import Api
from tests.support.committed import shared_database


@pytest.fixture
def elsewhere(transactional_db, tmp_path):
    """Calls a function on a second connection, and waits for it."""
    with shared_database(tmp_path) as call:
        yield call


@pytest.fixture
def live(elsewhere):
    """Like `api`, but what it does is committed."""
    return Api("lab")
