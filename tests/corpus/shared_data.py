"""Data that is kept outside the project: in `../shared`, or in `$TOOLWIRE_SHARED`."""

import os
from pathlib import Path

SHARED = Path(os.environ.get("TOOLWIRE_SHARED") or Path(__file__).parents[3] / "shared")


def read(name):
    return (SHARED / name).read_text(encoding="utf-8")
