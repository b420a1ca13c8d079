"""`seamwatch keys …`"""

from enum import StrEnum
from typing import Annotated

import typer

from app.doors.commands.common import DataDir, load_settings, open_runtime, operator

app = typer.Typer(help="Make, list and revoke keys.", no_args_is_help=True)


class RoleName(StrEnum):
    monitor = "monitor"
    engineer = "engineer"
    admin = "admin"


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="Who holds it. Records show this name.")],
    role: RoleName = RoleName.monitor,
    data_dir: DataDir = None,
) -> None:
    """Print a new key. It cannot be shown again."""
    from pydantic import TypeAdapter

    from app.access import keys as service
    from app.access.schemas import NewKey
    from app.modelling.catalog.inputs import validated

    new = validated(TypeAdapter(NewKey), {"name": name, "role": role.value})
    typer.echo(
        service.create(open_runtime(load_settings(data_dir)).database, operator(), new.name, new.role)["key"]
    )


@app.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """Print each key's id, role, state and name."""
    from app.access import keys as service
    from app.platform.paging import Paging

    for key in service.list_keys(open_runtime(load_settings(data_dir)).database, Paging(limit=2**30)).items:
        state = "revoked" if key["revoked_at"] else "live"
        typer.echo(f"{key['id']:>4}  {key['role']:<8}  {state:<7}  {key['name']}")


@app.command()
def revoke(key: Annotated[str, typer.Argument(help="Its name or id.")], data_dir: DataDir = None) -> None:
    """Every API process refuses it within two seconds."""
    from app.access import keys as service

    revoked = service.revoke(open_runtime(load_settings(data_dir)).database, operator(), key)
    typer.echo(f"Revoked key {revoked['id']}, {revoked['name']}.")
