"""`budgetproof serve`."""

import ipaddress
import logging
import signal
import socket
import sys
from pathlib import Path
from typing import Annotated

import typer

from budgetproof.vocabulary import InputError


def command(
    design: Annotated[Path, typer.Argument(help="The design whose limits are kept.")],
    upstream: Annotated[
        str, typer.Option(metavar="URL", help="The provider. A request's path is added to this.")
    ],
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any free one.")] = 8787,
    books: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            envvar="BUDGETPROOF_BOOKS",
            help="SQLite or PostgreSQL. Default: NAME.books.db beside NAME.toml.",
        ),
    ] = None,
    host: Annotated[str, typer.Option(help="Any but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(envvar="BUDGETPROOF_TOKEN", help="What x-budgetproof-token must be."),
    ] = None,
    wait: Annotated[
        float, typer.Option(min=0, help="The most seconds that a call waits for money.")
    ] = 300,
    grace: Annotated[
        int, typer.Option(min=0, help="The most seconds that calls get to end after SIGTERM.")
    ] = 600,
) -> None:
    """Hold any client to a design's limits, as a gateway in front of its provider."""
    from budgetproof.books import BooksError
    from budgetproof.designs import load_design

    try:
        import uvicorn

        from budgetproof.gateway.app import Gateway
        from budgetproof.gateway.callers import Callers
    except ImportError as error:
        raise InputError("serve needs `pip install 'budgetproof[serve]'`") from error

    with _listen(host, port, has_token=bool(token)) as listener:
        try:
            callers = Callers(load_design(design), books or _books_beside(design), wait)
        except BooksError as error:
            raise InputError(str(error)) from error
        config = uvicorn.Config(
            Gateway(callers, upstream, token or None),
            lifespan="off",
            ws="none",
            http="h11",
            log_level="warning",
            access_log=False,  # A query can hold a key.
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=grace,
        )
        logging.basicConfig(format="%(asctime)s %(message)s")
        logging.getLogger("budgetproof.gateway").setLevel(logging.INFO)
        server = uvicorn.Server(config)
        for number in (signal.SIGTERM, signal.SIGINT):  # uvicorn raises it again when it is done.
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        shown = f"[{host}]" if ":" in host else host
        if books is None:  # A URL can hold a password.
            print(f"The books are {_books_beside(design)}", file=sys.stderr)
        print(f"Listening on http://{shown}:{listener.getsockname()[1]}", flush=True)
        server.run([listener])
        callers.flush()


def _books_beside(design: Path) -> str:
    """On shared books, a design with a daily limit would reset another's monthly one each day."""
    return f"sqlite:///{design.with_suffix('.books.db')}"


def _listen(host: str, port: int, *, has_token: bool) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not (has_token or ipaddress.ip_address(address[0]).is_loopback):
            raise InputError(f"--host {host} is not loopback, so it needs BUDGETPROOF_TOKEN")
        listener = socket.create_server(address, family=family, backlog=2_048)
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot listen on {host}:{port}: {error}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
