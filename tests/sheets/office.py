"""LibreOffice, as the program that a user opens a file with."""

import shutil
import subprocess

from tests.conftest import missing


def as_shown(sheet):
    """CSV of the sheet with this number, from 1, with each cell as it is formatted."""
    return f"csv:Text - txt - csv (StarCalc):44,34,76,,,,,,true,,,{sheet}"


def resaved(data, kind, wanted, folder):
    if not shutil.which("soffice"):
        missing("LibreOffice's soffice is not on the path")
    (source := folder / f"file.{kind}").write_bytes(data)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", wanted, "--outdir", folder / "out", source]
    subprocess.run(command, check=True, capture_output=True, timeout=200)
    (saved,) = (folder / "out").iterdir()
    return saved.read_bytes()
