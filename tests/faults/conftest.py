import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from tests.conftest import missing
from tests.service import free_port


@pytest.fixture
def sized(request):
    """Picks a figure by the form of the suite."""
    return lambda short, full: full if request.config.getoption("faults") == "full" else short


@pytest.fixture
def full_form(request):
    if request.config.getoption("faults") != "full":
        pytest.skip("only in the full form")


@contextmanager
def _open_folder():
    """One that PostgreSQL's own user can reach."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        yield Path(folder)


@pytest.fixture
def small_disk():
    with _open_folder() as folder:
        mount = ["mount", "-t", "tmpfs", "-o", "size=192m,mode=777", "tmpfs", folder]
        if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
            missing("a small file system cannot be mounted: it takes root on Linux")
        yield folder
        subprocess.run(["umount", "--lazy", folder], check=True)


class Cluster:
    """A PostgreSQL server of the test's own, which it may stop."""

    def __init__(self, folder):
        if not (found := sorted(Path("/usr/lib/postgresql").glob("*/bin"))):
            missing("Debian's PostgreSQL server is not installed")
        self.bin, self.folder, self.port = found[-1], folder, free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        self.user = "postgres" if os.geteuid() == 0 else None
        self._run("initdb", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-sync")

    def _run(self, program, *arguments, check=True):
        command = [self.bin / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=check, capture_output=True)

    def start(self):
        options = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1"
        self._run("pg_ctl", "-l", self.folder / "log", "-o", options, "start")

    def execute(self, *statements):
        with psycopg.connect(self.url, autocommit=True) as admin:
            for statement in statements:
                admin.execute(statement)

    def crash(self):
        self._run("pg_ctl", "-m", "immediate", "stop", check=False)


@pytest.fixture
def cluster():
    with _open_folder() as folder:
        server = Cluster(folder)
        server.start()
        yield server
        server.crash()
