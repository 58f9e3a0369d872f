"""The benchmarks take too long to run here, but none may be left importing a name that has moved."""

import subprocess
import sys
from pathlib import Path

from benchmarks.papers import cal
from showcause_training.data.row import Row, Span

ROOT = Path(__file__).parents[1]
WITHOUT_SHAP = "import sys, types; sys.modules['shap'] = types.ModuleType('shap')"
"""Only the `papers` extra installs it."""


def test_every_benchmark_can_be_imported():
    files = (path.relative_to(ROOT).with_suffix("") for path in ROOT.glob("benchmarks/**/*.py"))
    statement = f"{WITHOUT_SHAP}; import " + ", ".join(".".join(path.parts) for path in files)
    done = subprocess.run([sys.executable, "-c", statement], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_papers_long_texts_keep_their_evidence():
    threat = Row("I will hurt you", {"violence": 1}, spans=(Span("violence", 7, 11),))
    rows = cal.lengthened([threat, Row("The bus was late again.", {"violence": 0})] * cal.LONG_ROWS)
    assert min(len(row.text) for row in rows) > 200
    assert {row.text[span.start : span.end] for row in rows for span in row.spans} == {"hurt"}
