"""Installs piplug as a user gets it: from its wheel, byte-compiled, beside nothing but its dependencies."""

import subprocess
import sys
from pathlib import Path

from benchmarks import REPOSITORY


def install_piplug(folder: Path) -> Path:
    venv, wheels = folder / "venv", folder / "wheels"
    pip = [str(venv / "bin" / "python"), "-m", "pip", "--quiet"]
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", wheels, REPOSITORY], stdout=sys.stderr, check=True)
    subprocess.run([*pip, "install", "--compile", *wheels.glob("*.whl")], stdout=sys.stderr, check=True)
    return venv / "bin" / "piplug"
