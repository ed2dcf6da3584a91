from tests.books.conftest import postgres, url  # noqa: F401
from tests.guards.conftest import provider, served  # noqa: F401
