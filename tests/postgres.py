"""A PostgreSQL server of the tests' own, on loopback."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg

PASSWORD = "correct-horse-battery"


def binaries():
    """The folder of the server's programs, or None. Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


def pgbouncer():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


def _listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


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

    @contextmanager
    def pooler(self, mode):
        """The URL of a new database, behind a PgBouncer."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        (self._folder / "users").write_text(f'"clew" "{PASSWORD}"')
        (self._folder / "pool.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_type = md5\nauth_file = users\npool_mode = {mode}\n"
        )
        with subprocess.Popen([pgbouncer(), "-q", "pool.ini"], cwd=self._folder, user=self._user) as process:
            try:
                while process.poll() is None and not _listens(port):
                    time.sleep(0.02)
                yield self.database().replace(f":{self.port}/", f":{port}/")
            finally:
                process.kill()

    def _run(self, program, *words):
        command = [binaries() / program, "-D", "data", *words]
        done = subprocess.run(command, cwd=self._folder, user=self._user, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
