"""An adapter's process with the fixtures to play: what the command and the pytest plugin share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from budgetproof.conformance.errors import AdapterError, RefusedError, UnsupportedError
from budgetproof.conformance.process import Process, command_line
from budgetproof.conformance.protocol import Abilities, greet
from budgetproof.fixtures import Fixture, bundled_folder
from budgetproof.fixtures.reading import load_all
from budgetproof.vocabulary import InputError, suggestion


@contextmanager
def connect(
    adapter: str | None, command: str | None, timeout: float, path: Sequence[str] = ()
) -> Iterator[tuple[Process, Abilities]]:
    """Start an adapter, and leave no process of it behind."""
    if not 0 < timeout <= 86_400:
        raise InputError(f"the timeout must be above 0 and at most 86,400 s, not {timeout}")
    with closing(Process(command_line(adapter, command), timeout, path)) as process:
        try:
            abilities = greet(process)
        except (InputError, RefusedError, UnsupportedError) as error:
            raise AdapterError(f"cannot load {adapter or command}: {error}") from error
        yield process, abilities


def fixtures_in(paths: Iterable[Path | str]) -> list[Fixture]:
    """The fixtures in some files or folders; with none, the bundled ones."""
    places = [Path(path) for path in paths] or [bundled_folder(), bundled_folder() / "mistakes"]
    return [fixture for place in places for _, fixture in load_all(place)]


def matching(pattern: str, fixtures: Iterable[Fixture]) -> set[str]:
    """The ids that a pattern such as `calls-*` matches, of which there must be one."""
    ids = [fixture.id for fixture in fixtures]
    if found := {name for name in ids if fnmatchcase(name, pattern)}:
        return found
    raise InputError(f"no fixture matches {pattern!r}{suggestion(pattern, ids)}")
