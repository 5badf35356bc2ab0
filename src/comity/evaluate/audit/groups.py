"""The identity groups that the audit covers."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files


@dataclass(frozen=True, slots=True)
class Group:
    name: str
    identity: str
    words: str

    @property
    def pattern(self) -> str:
        """A regular expression for Polars that finds the group's names as whole words."""
        words = "|".join(rf"\b{word}\b" for word in self.words.split()).replace("_", r"[\s-]+")
        return "(?i)" + words.replace(r"\b*", "").replace(r"*\b", "")


def load_groups() -> list[Group]:
    table = tomllib.loads((files(__package__) / "groups.toml").read_text(encoding="utf-8"))
    return [
        Group(name, identity, words)
        for identity, groups in table.items()
        for name, words in groups.items()
    ]
