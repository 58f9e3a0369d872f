"""`showcause annotate`."""

import sys
from pathlib import Path

import click
import msgspec

from showcause.files import FileFormat
from showcause_cli.settings import setting
from showcause_cli.settings.moderation import file_settings
from showcause_cli.settings.parts import FILE, read_secret
from showcause_models.errors import SettingError
from showcause_models.manifest import CategoryName


@click.command()
@click.option("--data", required=True, type=FILE, help="Rows with a text, and any labels that they have.")
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="A new JSON Lines file."
)
@click.option(
    "--endpoint",
    required=True,
    metavar="URL",
    help="An OpenAI-compatible API, such as http://127.0.0.1:8000/v1.",
)
@click.option("--llm", required=True, metavar="NAME", help="The model's name at that endpoint.")
@setting("--llm-key", "The endpoint's API key. Prefer the variable or a file, as flags show in `ps`.")
@setting("--llm-key-file", "A file that holds that key.", type=FILE)
@click.option(
    "--category",
    "categories",
    multiple=True,
    metavar="NAME[=MEANING]",
    help="Ask for this one; repeat for more. One of your own needs its meaning. Unset: the default six.",
)
@click.option(
    "--concurrency", type=click.IntRange(1, 256), default=8, show_default=True, help="Requests in flight."
)
@click.option(
    "--deadline",
    type=click.FloatRange(0, min_open=True),
    default=120,
    show_default=True,
    help="Seconds that one request may take.",
)
@click.option(
    "--request",
    "request_json",
    default="{}",
    metavar="JSON",
    help='More fields for each request, such as {"temperature": 0}.',
)
@file_settings
def command(
    *,
    data: Path,
    out: Path,
    endpoint: str,
    llm: str,
    llm_key: str | None,
    llm_key_file: Path | None,
    categories: tuple[str, ...],
    concurrency: int,
    deadline: float,
    request_json: str,
    file_format: FileFormat,
) -> None:
    """Have a language model give rows their labels, severities and spans. Each text is sent to the endpoint.

    A row that gets no usable answer is reported, and the exit status is 1. The same command then asks
    only for what is missing, as it does after a kill.
    """
    from showcause_training.annotate.endpoint import Endpoint
    from showcause_training.annotate.job import Job
    from showcause_training.annotate.prompt import DEFINITIONS
    from showcause_training.data.labelled import read_export

    definitions = dict(_definition(each, DEFINITIONS) for each in categories) or DEFINITIONS
    key = read_secret(llm_key_file) if llm_key_file else llm_key
    job = Job(Endpoint(endpoint, llm, key, deadline, _fields(request_json)), definitions, out)
    rows, others = read_export(data, file_format, definitions)
    if others:
        click.echo(f"Left out, as they are not labels: {', '.join(map(repr, others))}.", err=True)
    counts = job.run(rows, concurrency, lambda row: click.echo(row, err=True))
    click.echo(
        f"Wrote {counts['written']:,} rows to {out}. "
        f"Dropped for contradicting a label: {counts['contradicted']:,}. "
        f"Failed: {counts['failed']:,}. Chunks not found in their text: {counts['unaligned']:,}.",
        err=True,
    )
    sys.exit(1 if counts["failed"] else 0)


def _fields(given: str) -> dict[str, object]:
    try:
        return msgspec.json.decode(given, type=dict[str, object])
    except msgspec.DecodeError as error:
        raise SettingError(f"--request must be a JSON object: {error}") from None


def _definition(given: str, known: dict[str, str]) -> tuple[str, str]:
    name, _, meaning = (part.strip() for part in given.partition("="))
    try:
        msgspec.convert(name, CategoryName)
    except msgspec.ValidationError:
        raise SettingError(f"--category: {name!r} must be letters, digits, '_' and '-'") from None
    if not meaning and name not in known:
        raise SettingError(f"--category: say what {name} means, as in '{name}=what it covers'")
    return name, meaning or known[name]
