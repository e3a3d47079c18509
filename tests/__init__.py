"""The tests. Their folders follow the package's, and `support` has what they share.

`pytest` runs all but three folders: `corpus` needs outside data, `install` builds a wheel, and
`integration` needs real engines and a model.
"""

from pathlib import Path

ROOT = Path(__file__).parents[1]
