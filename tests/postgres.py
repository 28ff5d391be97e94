"""A PostgreSQL server of the tests' own, on loopback."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

PASSWORD = "correct-horse-battery"


def binaries():
    """The folder of the server's programs, or None. Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


def sql(url, query, *values):
    with psycopg.connect(url, autocommit=True, options="-c search_path=clew") as connection:
        cursor = connection.execute(query, values or None)
        return cursor.fetchall() if cursor.description else None


class Postgres:
    def __init__(self, fsync=False):
        self._fsync = fsync  # it only matters when the machine itself goes down

    def __enter__(self):
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self._folder, self._numbers = Path(tempfile.mkdtemp(prefix="clew-postgres-")), itertools.count()
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-U", "clew", "--auth=md5", "--pwfile=password", "-E", "UTF8", "--locale=C", "--no-sync")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        with (self._folder / "data/postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = '127.0.0.1'\nport = {self.port}\nunix_socket_directories = ''\n")
            settings.write(f"fsync = {self._fsync}\n")
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        self._run("pg_ctl", "start", "--log=log", "--timeout=300")

    def crash(self):
        """Stop it without a checkpoint, so that what it had not flushed is lost."""
        self._run("pg_ctl", "stop", "--mode=immediate")

    def database(self, options=""):
        """The URL of a new, empty database."""
        server, name = f"postgresql://clew:{PASSWORD}@127.0.0.1:{self.port}", f"runs{next(self._numbers)}"
        sql(f"{server}/postgres", f"CREATE DATABASE {name} {options}")
        return f"{server}/{name}"

    def _run(self, program, *words):
        command = [binaries() / program, "-D", "data", *words]
        done = subprocess.run(command, cwd=self._folder, user=self._user, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
