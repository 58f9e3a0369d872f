"""An evaluation as tables for the terminal."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from showcause_cli.render import harmless

Figures = dict[str, Any]

_COUNTS = ("rows", "positives")
_MEASURES = {
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "auprc": "AUPRC",
    "calibration_error": "ECE",
}


def show_figures(figures: Figures, *, by_language: bool) -> None:
    console = Console(highlight=False, markup=False)
    console.print(_measures(figures, figures["languages"] if by_language else {}))
    for group in ("severity", "spans"):
        if figures[group]:
            console.print(f"{group}: " + ", ".join(f"{name} {it:.3f}" for name, it in figures[group].items()))
    if "against" in figures:
        show_changes(figures["against"])
    if "thresholds" in figures:
        console.print("\n# For a policy file\n[thresholds]")
        for name, proposal in figures["thresholds"].items():
            console.print(_proposal(name, proposal), soft_wrap=True)


def show_changes(against: Figures) -> None:
    nothing = f"Not compared with {against['model']}: no row is positive in a category that both bundles know"
    Console(highlight=False, markup=False).print(_changes(against) if against["categories"] else nothing)


def _table(title: str, names: list[str], numbers: list[str]) -> Table:
    columns = (Column(each, justify="right") for each in numbers)
    return Table(
        *names, *columns, box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1), pad_edge=False, title=Text(title)
    )


def _measures(figures: Figures, languages: dict[str, Figures]) -> Table:
    table = _table(figures["model"], ["language", "category"], [*_COUNTS, *_MEASURES.values()])
    for language, categories in [("all", figures["categories"]), *languages.items()]:
        for name, values in categories.items():
            measures = (f"{values[key]:.3f}" if key in values else "" for key in _MEASURES)
            table.add_row(Text(harmless(language)), name, *(str(values[key]) for key in _COUNTS), *measures)
        table.add_section()
    return table


def _changes(against: Figures) -> Table:
    table = _table(
        f"against {against['model']}", ["category"], ["its F1", "change", "95% interval", "mended", "broken"]
    )
    for name, each in against["categories"].items():
        interval = "{:+.3f} to {:+.3f}".format(*each["interval"])
        counts = str(each["mended"]), str(each["broken"])
        table.add_row(name, f"{each['f1_before']:.3f}", f"{each['f1_change']:+.3f}", interval, *counts)
    return table


def _proposal(name: str, proposal: Figures | None) -> str:
    if proposal is None:
        return f"# {name}: no threshold reaches that on these rows"
    results = (f"{key} {proposal[key]:.1%}" for key in ("flagged", "precision", "recall") if key in proposal)
    return f"{name} = {proposal['threshold']}  # {', '.join(results)}"
