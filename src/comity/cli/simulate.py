"""`comity simulate`: how aggression could spread, and what would hold it back."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

from comity.cli.analyse import (
    KeyFileOption,
    PseudonymiseOption,
    UsersOption,
    key_of,
    read_graph,
    title_of,
)
from comity.cli.options import EncodingOption, SeedOption, output_option
from comity.cli.progress import notify, progress_bar
from comity.errors import InputError, needs_extra
from comity.wording import renamed


class Action(StrEnum):
    ACCOUNTS = "block-accounts"
    LINKS = "block-links"
    COUNTER = "counter"


def command(
    edges: Annotated[
        Path, typer.Argument(readable=False, help="A table in which source follows target.")
    ],
    output: Annotated[Path, output_option("Folder for simulation.html and tables.")] = Path(
        "simulation"
    ),
    users: UsersOption = None,
    k: Annotated[int, Option("-k", "--k", min=1, max=10_000, help="How many to choose.")] = 10,
    action: Annotated[
        list[Action] | None, Option(help="What to try. Repeatable. Default: all three.")
    ] = None,
    model: Annotated[
        Literal["cascade", "threshold"], Option(help="Independent cascade or linear threshold.")
    ] = "cascade",
    runs: Annotated[int, Option(min=2, max=100_000, help="Runs for each choice.")] = 200,
    start: Annotated[
        Literal["aggressive", "degree", "random"] | None,
        Option(help="Who starts. Default: aggressive with --users, else degree."),
    ] = None,
    start_share: Annotated[
        float, Option(min=0, max=1, help="The share that starts, by degree or at random.")
    ] = 0.08,
    known_start: Annotated[
        bool, Option("--known-start", help="Compare methods that know who starts.")
    ] = False,
    weights: Annotated[
        Literal["overlap", "power", "both", "attention"] | None,
        Option(help="Links' strength. Default: overlap in a close-knit graph, else attention."),
    ] = None,
    probability: Annotated[
        float | None, Option(min=0, max=1, help="One strength for every link.")
    ] = None,
    transfer: Annotated[
        Literal["cumulative", "top", "random"], Option(help="Whose score a cascade passes on.")
    ] = "cumulative",
    thresholds: Annotated[
        Literal["random", "score", "power"], Option(help="Each account's linear threshold.")
    ] = "random",
    healing: Annotated[
        Literal["vaccination", "transfer", "decay"], Option(help="What counter-speech does.")
    ] = "vaccination",
    visits: Annotated[
        float, Option(min=0, max=1, help="The share of links that the opinion models visit.")
    ] = 0.1,
    order: Annotated[
        Literal["random", "id", "popularity", "neighbourhood"], Option(help="The order of visits.")
    ] = "random",
    factor: Annotated[
        Literal["none", "overlap", "power", "both"], Option(help="What weighs an opinion.")
    ] = "none",
    bound: Annotated[float, Option(min=0, help="The bound of Hegselmann-Krause.")] = 0.5,
    seed: SeedOption = 0,
    pseudonymise: PseudonymiseOption = False,
    key_file: KeyFileOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Simulate the spread of aggression, and compare whom to block or counter."""
    with needs_extra("research", "Simulating"):
        from comity.analytics.report.simulation import write_simulation
        from comity.analytics.simulation import Scenario, simulate
        from comity.report.folder import ResultFolder

    if weights and probability is not None:
        raise InputError("--weights and --probability both set the links' strength: give only one")
    actions: list[Any] = [each.value for each in action or Action]
    scenario = Scenario(
        model=model,
        weights=weights or probability,
        start=start,
        start_share=start_share,
        transfer=transfer,
        thresholds=thresholds,
        actions=actions,
        k=k,
        healing=healing,
        runs=runs,
        visits=visits,
        order=order,
        factor=factor,
        bound=bound,
        seed=seed,
        known_start=known_start,
    )
    folder, key = ResultFolder(output, "simulation", [edges, users]), key_of(pseudonymise, key_file)
    follows, accounts = read_graph(edges, users, encoding)
    assert follows is not None
    with progress_bar("Simulating") as progress, renamed(start="--start"):
        result = simulate(follows, accounts, scenario, pseudonyms=key, progress=progress)
    print(*write_simulation(result, folder, title_of(edges, key)), sep="\n")
    notify(f"Wrote {folder.page} and {len(result.tables)} tables")
