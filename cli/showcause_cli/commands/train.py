"""`showcause train`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from showcause.files import FileFormat
from showcause_cli.labelled_rows import Source, Topic, labelled_rows
from showcause_cli.settings.moderation import file_settings, model_setting
from showcause_cli.settings.worker import cluster_settings

if TYPE_CHECKING:
    from showcause_workers.cluster import Cluster


@click.command()
@click.option(
    "--data",
    required=True,
    type=Source(exists=True),
    help="A file of labelled rows; kafka:TOPIC for feedback; or the folder that holds a recipe's data sets.",
)
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="A new folder.")
@click.option(
    "--recipe",
    "recipe_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The backbone, method, data sets and schedule. A backbone is the start, unless --model is.",
)
@model_setting
@click.option("--weak-spans", is_flag=True, help="First guess spans for the rows that have only labels.")
@click.option(
    "--minutes", type=click.FloatRange(0, min_open=True), help="The time budget. Unset: the recipe's."
)
@click.option("--seed", type=int, help="Unset: the recipe's.")
@click.option("--threads", type=click.IntRange(1), help="Unset: one a core, up to 4.")
@file_settings
@cluster_settings
def command(
    *,
    data: Topic | Path,
    out: Path,
    recipe_file: Path | None,
    model: Path | None,
    weak_spans: bool,
    minutes: float | None,
    seed: int | None,
    threads: int | None,
    file_format: FileFormat,
    cluster: "Cluster",
) -> None:
    """Fine-tune a bundle on labelled rows, or build one from a recipe.

    After a kill, the same command resumes from its last checkpoint.
    """
    from msgspec.structs import replace

    from showcause_cli.figures import show_changes, show_figures
    from showcause_models.bundle import Bundle
    from showcause_training import plan, run
    from showcause_training.evaluation import evaluate
    from showcause_training.recipe import Recipe, load_recipe

    run.check_destination(out)
    threads = threads or min(4, os.cpu_count() or 1)
    recipe = load_recipe(recipe_file) if recipe_file else Recipe()
    flags = {"minutes": minutes, "seed": seed, "weak_spans": weak_spans or None}
    given = {name: value for name, value in flags.items() if value is not None}
    recipe = replace(recipe, schedule=replace(recipe.schedule, **given))
    parent = Bundle.load(model) if model or not recipe.backbone else None
    if isinstance(data, Path) and data.is_dir():
        planned = plan.from_data_sets(recipe, data, parent)
        click.echo(f"{planned.corpus.leaks} rows dropped for repeating a held-out text", err=True)
    else:
        rows = labelled_rows(data, file_format, cluster, parent.categories if parent else ())
        planned = plan.from_labelled(recipe, rows, parent, threads)
    if outcome := run.train(planned, out, threads):
        show_figures(evaluate(outcome.predictions), by_language=False)
        if outcome.gains:
            click.echo(f"Your own {outcome.gains.rows:,} rows of that split:")
            show_changes(outcome.gains.changes)
        click.echo(f"Wrote {out}. The figures are on the development split.")
