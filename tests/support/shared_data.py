"""Data that is kept outside the project: in `../shared`, or in `$TOOLWIRE_SHARED`."""

import os
from pathlib import Path

from tests import ROOT

SHARED = Path(os.environ.get("TOOLWIRE_SHARED") or ROOT.parent / "shared")


def read(name):
    return (SHARED / name).read_text(encoding="utf-8")
