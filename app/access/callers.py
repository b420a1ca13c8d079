"""Who is calling, and what each role may do."""

from dataclasses import dataclass
from typing import Literal, get_args

from app.access.scope import WHOLE_GROUP, Scope
from app.terms.errors import Problem
from app.terms.messages import say

Role = Literal["viewer", "monitor", "dispatcher", "engineer", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)

# A monitor cannot close an alert, and a dispatcher cannot send the reading that would clear one.
_INCLUDES: dict[Role, set[Role]] = {
    "viewer": {"viewer"},
    "monitor": {"viewer", "monitor"},
    "dispatcher": {"viewer", "dispatcher"},
    "engineer": {"viewer", "monitor", "dispatcher", "engineer"},
    "admin": set(ROLES),
}


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    role: Role
    scope: Scope

    def may_act_as(self, role: Role) -> bool:
        return role in _INCLUDES[self.role]

    def require(self, role: Role) -> None:
        if role not in _INCLUDES[self.role]:
            needed, own = say(f"role.{role}"), say(f"role.{self.role}")
            raise Problem(403, "forbidden", say("error.forbidden", needed=needed, role=own))


DEMO_CALLER = Caller("demo", "admin", WHOLE_GROUP)


def unauthorized() -> Problem:
    return Problem(401, "unauthorized", say("error.unauthorized"))
