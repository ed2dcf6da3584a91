"""A PostgreSQL server of the tests' own, on loopback, which they may crash and restart."""

import os
import shutil
import socket
import subprocess
import tempfile
from itertools import count
from pathlib import Path

PROGRAMS = os.environ.get("POSTGRES_BIN")
"""The folder that has `initdb` and `pg_ctl`."""
MISSING = "needs PostgreSQL: set POSTGRES_BIN, as .ci/run does"


class Postgres:
    def __enter__(self):
        self._folder, self._numbers = Path(tempfile.mkdtemp()), count()
        self._user = "postgres" if os.getuid() == 0 else None  # It does not run as root.
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self._run("initdb", "-D", "data", "-U", "tests", "-A", "trust", "--no-sync")
        self.start()
        return self

    def __exit__(self, *error):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k ''"
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)

    def crash(self):
        self._run("pg_ctl", "stop", "-D", "data", "-m", "immediate")

    def new_url(self):
        """Of an empty schema."""
        name, address = f"books{next(self._numbers)}", f"tests@127.0.0.1:{self._port}/postgres"
        self._run("psql", f"postgresql://{address}", "-c", f"CREATE SCHEMA {name}")
        return f"postgresql://{address}?options=-csearch_path%3D{name}"

    def _run(self, program, *arguments):
        command = [Path(PROGRAMS) / program, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, capture_output=True)
