"""`seamwatch keys …`"""

from enum import StrEnum
from typing import Annotated

import typer

from app.doors.commands.common import DataDir, MineOption, as_caller, load_settings, open_runtime

app = typer.Typer(help="Make, list and revoke keys.", no_args_is_help=True)


class RoleName(StrEnum):
    viewer = "viewer"
    monitor = "monitor"
    dispatcher = "dispatcher"
    engineer = "engineer"
    admin = "admin"


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="Who holds it. Records show this name.")],
    role: RoleName = RoleName.monitor,
    mine: Annotated[str | None, typer.Option(help="Its mine. By default, the whole group.")] = None,
    data_dir: DataDir = None,
) -> None:
    """Print a new key. It cannot be shown again."""
    from pydantic import TypeAdapter

    from app.access import keys
    from app.access.schemas import NewKey
    from app.terms.validation import validated

    new = validated(TypeAdapter(NewKey), {"name": name, "role": role.value, "mine": mine})
    runtime = open_runtime(load_settings(data_dir))
    typer.echo(keys.create(runtime.database, as_caller(runtime), new)["key"])


@app.command("list")
def list_keys(mine: MineOption = None, data_dir: DataDir = None) -> None:
    """Print each key's id, role, state and name, and its mine if it has one."""
    from app.access import keys
    from app.platform.paging import Paging

    runtime = open_runtime(load_settings(data_dir))
    for key in keys.list_keys(runtime.database, as_caller(runtime, mine).scope, Paging(limit=2**30)).items:
        state = "revoked" if key["revoked_at"] else "live"
        owner = f"  (mine {key['mine']})" if key["mine"] else ""
        typer.echo(f"{key['id']:>4}  {key['role']:<10}  {state:<7}  {key['name']}{owner}")


@app.command()
def revoke(
    key: Annotated[str, typer.Argument(help="Its name or id.")],
    mine: MineOption = None,
    data_dir: DataDir = None,
) -> None:
    """Every API process refuses it within two seconds."""
    from app.access import keys

    runtime = open_runtime(load_settings(data_dir))
    revoked = keys.revoke(runtime.database, as_caller(runtime, mine), key)
    typer.echo(f"Revoked key {revoked['id']}, {revoked['name']}.")
