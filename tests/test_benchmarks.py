"""The benchmarks take too long to run here, but none may be left importing a name that has moved."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
WITHOUT_SHAP = "import sys, types; sys.modules['shap'] = types.ModuleType('shap')"
"""Only the `papers` extra installs it."""


def test_every_benchmark_can_be_imported():
    files = (path.relative_to(ROOT).with_suffix("") for path in ROOT.glob("benchmarks/**/*.py"))
    statement = f"{WITHOUT_SHAP}; import " + ", ".join(".".join(path.parts) for path in files)
    done = subprocess.run([sys.executable, "-c", statement], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
