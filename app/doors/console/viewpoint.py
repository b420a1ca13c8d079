"""Which mine a page shows. The choice is in its address alone, so that two tabs can differ."""

from dataclasses import dataclass, field, replace
from urllib.parse import urlencode

from app.access import mines
from app.access.scope import DEFAULT_MINE, Scope
from app.platform.database import Database
from app.platform.paging import Paging
from app.terms.errors import not_found
from app.terms.messages import Language, say


@dataclass(frozen=True)
class Viewpoint:
    names: dict[str, str] = field(default_factory=dict)
    """Of the mines that the key may see, by id."""
    key_mine: str | None = None
    chosen: str | None = None

    @property
    def mine(self) -> str | None:
        """None for the whole group."""
        return self.chosen or self.key_mine

    def choosing(self, mine: str | None) -> "Viewpoint":
        if mine and mine not in self.names:
            raise not_found("mine", mine)
        return replace(self, chosen=mine or None)

    def link(self, address: str, **query: str | None) -> str:
        given = {name: value for name, value in {"mine": self.chosen, **query}.items() if value}
        return f"{address}?{urlencode(given)}" if given else address


def mine_names(database: Database, scope: Scope, language: Language) -> dict[str, str]:
    unnamed = {DEFAULT_MINE: say("mines.default").to(language)}
    names: dict[str, str] = {}
    cursor = None
    while True:
        page = mines.list_mines(database, scope, Paging(1000, cursor))
        names |= {mine["id"]: mine["name"] or unnamed.get(mine["id"], mine["id"]) for mine in page.items}
        if not (cursor := page.next):
            return names
