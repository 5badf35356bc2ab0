"""What a room's state says about who may do what."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
POWER = "m.room.power_levels"
STATE_TYPES = ("m.room.create", POWER, "m.room.encryption", "m.room.join_rules")


@dataclass
class Room:
    """`name` is the address or the id that the admin gave."""

    id: str
    name: str
    state: dict[str, Json] = field(default_factory=dict)

    def remember(self, events: Iterable[Json]) -> None:
        for event in events:
            if event.get("type") in STATE_TYPES and event.get("state_key") == "":
                self.state[event["type"]] = event

    def content(self, kind: str) -> Json:
        return dict(self.state.get(kind, {}).get("content", {}))

    def may_redact(self, user: str) -> bool:
        return self._level(user) >= int(self.content(POWER).get("redact", 50))

    def may_mute(self, user: str) -> bool:
        levels = self.content(POWER)
        needed = levels.get("events", {}).get(POWER, levels.get("state_default", 50))
        return self._level(user) >= int(needed)

    def _level(self, user: str) -> float:
        created, about = self.state.get("m.room.create", {}), self.content("m.room.create")
        version = str(about.get("room_version", "1"))
        creators = [created.get("sender"), *about.get("additional_creators", [])]
        if version.isdecimal() and int(version) >= 12 and user in creators:
            return float("inf")
        return level_in(self.content(POWER), user)


def level_in(levels: Json, user: str) -> int:
    return int(levels.get("users", {}).get(user, levels.get("users_default", 0)))
