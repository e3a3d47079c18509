"""The benchmarks, by subject. Run one from the checkout: `python -m benchmarks.speed.run`."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
