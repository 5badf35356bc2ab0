"""An experiment's TOML file: its data, kinds, protocols and seeds."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from comity.errors import InputError, within
from comity.evaluate.significance import Metric
from comity.text.decoding import read_toml
from comity.train.experiment.candidate import Candidate
from comity.train.experiment.data import DataFiles
from comity.train.experiment.protocols import PROTOCOLS, Protocol
from comity.train.settings import build_settings, check_seed
from comity.types import FilePath

Section = str | tuple[str, ...] | dict[str, Any]


@dataclass(frozen=True)
class _Fields:
    data: Section = ()
    kinds: Section = ("compact", "linear")
    protocols: Section = "monolingual"
    seeds: tuple[int, ...] = (0,)
    title: str | None = None
    metric: Metric = "macro_f1"
    keep_models: bool = False


@dataclass(frozen=True)
class Config:
    title: str
    sources: dict[str, DataFiles]
    candidates: dict[str, Candidate]
    protocols: dict[str, Protocol]
    seeds: tuple[int, ...]
    metric: Metric
    keep_models: bool
    folder: Path


def read_config(path: FilePath, data_folder: FilePath | None = None) -> Config:
    """Its files are found from `data_folder`, or else from the config's own folder."""
    fields = read_toml(path, "config")
    folder = Path(path).parent if data_folder is None else Path(data_folder)
    with within(path):
        return config_of({"title": Path(path).stem} | fields, folder)


def config_of(fields: Mapping[str, Any], folder: Path) -> Config:
    given: _Fields = build_settings(_Fields, "a config", fields)
    if not given.data or not given.kinds or not given.protocols or not given.seeds:
        raise InputError('give data, kinds, protocols and seeds a value, as in data = "my.csv"')
    for seed in given.seeds:
        check_seed(seed)
    return Config(
        given.title or "Experiment",
        {
            name: build_settings(DataFiles, f"data.{name}", own)
            for name, own in _sources(given.data)
        },
        {name: Candidate.of(name, own, folder) for name, own in _tables(given.kinds).items()},
        {name: _protocol(name, own) for name, own in _tables(given.protocols).items()},
        tuple(dict.fromkeys(given.seeds)),
        given.metric,
        given.keep_models,
        folder,
    )


def _tables(section: Section) -> dict[str, dict[str, Any]]:
    """A name alone stands for a table with nothing in it."""
    if not isinstance(section, dict):
        return {name: {} for name in ([section] if isinstance(section, str) else section)}
    for name, own in section.items():
        if not isinstance(own, dict):
            raise InputError(f"{name} stands among named tables: move it into one, or to the top")
    return section


def _sources(section: Section) -> list[tuple[str, dict[str, Any]]]:
    if not isinstance(section, dict):
        return [(name.removesuffix(Path(name).suffix), {"file": name}) for name in _tables(section)]
    if not any(isinstance(own, dict) for own in section.values()):
        return [("data", section)]
    return list(_tables(section).items())


def _protocol(name: str, given: Mapping[str, Any]) -> Protocol:
    options = dict(given)
    if (known := str(options.pop("protocol", name))) not in PROTOCOLS:
        raise InputError(f"there is no protocol {known!r}: choose from {', '.join(PROTOCOLS)}")
    protocol: Protocol = build_settings(PROTOCOLS[known], known, options)
    return protocol
