"""`showcause evaluate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from showcause.files import FileFormat
from showcause_cli.labelled_rows import Source, Topic, labelled_rows
from showcause_cli.settings.moderation import file_settings, model_setting
from showcause_cli.settings.worker import cluster_settings
from showcause_models.errors import SettingError, ShowcauseError

if TYPE_CHECKING:
    from showcause_workers.cluster import Cluster

SHARE = click.FloatRange(0, 1, min_open=True)


@click.command()
@click.option(
    "--data",
    required=True,
    type=Source(exists=True, dir_okay=False),
    help="A file of labelled rows, or kafka:TOPIC for feedback.",
)
@model_setting
@click.option(
    "--against",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A bundle to compare with; `default` for ours.",
)
@click.option("--precision", type=SHARE, help="Propose thresholds that reach this precision.")
@click.option(
    "--review-rate", type=SHARE, help="Propose thresholds that flag at most this share of the rows."
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option(
    "--report",
    type=click.File("w", encoding="utf-8", errors="replace"),
    metavar="FILE",
    help="Also write an HTML page, with curves and the worst errors. It quotes rows.",
)
@file_settings
@cluster_settings
def command(
    *,
    data: Topic | Path,
    model: Path | None,
    against: Path | None,
    precision: float | None,
    review_rate: float | None,
    as_json: bool,
    report: TextIO | None,
    file_format: FileFormat,
    cluster: "Cluster",
) -> None:
    """Measure a bundle on labelled rows, compare it with another, and propose thresholds."""
    from showcause_cli.figures import show_figures
    from showcause_models.bundle import Bundle
    from showcause_training.comparison import compare
    from showcause_training.evaluation import evaluate
    from showcause_training.predictions import predict
    from showcause_training.report import html_report
    from showcause_training.thresholds import propose

    if precision and review_rate:
        raise SettingError("give --precision or --review-rate, not both")
    if report and not Path(report.name).parent.is_dir():
        raise SettingError(f"--report: there is no folder {Path(report.name).parent}")
    bundle = Bundle.load(model)
    other = against and Bundle.load(None if against == Path("default") else against)
    rows = labelled_rows(data, file_format, cluster, bundle.categories)
    _check_categories({name for row in rows for name in row.labels}, bundle.categories)

    # A policy that lowers a threshold turns the early exit off, so proposals are made without it.
    early_exit = not (precision or review_rate)
    predictions = predict(bundle, rows, early_exit=early_exit)
    figures = evaluate(predictions)
    if other:
        figures["against"] = compare(predictions, predict(other, rows, early_exit=early_exit))
    if precision or review_rate:
        figures["thresholds"] = propose(predictions, precision, review_rate)
    if as_json:
        click.echo(json.dumps(figures, indent=2))
    else:
        show_figures(figures, by_language=True)
    if report:
        report.write(html_report(predictions, figures))


def _check_categories(labelled: set[str], known: tuple[str, ...]) -> None:
    unknown = ", ".join(sorted(labelled - set(known)))
    if labelled.isdisjoint(known):
        raise ShowcauseError(f"the rows label {unknown}, and the bundle knows {', '.join(known)}")
    if unknown:
        click.echo(f"Not measured, as the bundle has no such category: {unknown}", err=True)
