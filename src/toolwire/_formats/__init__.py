"""The formats, as data: one module per model family.

Of several formats with one name, the first owns the name. The others are variants for the models
that they list.
"""

from . import deepseek, dots, kimi, minimax

BUILT_IN = (*deepseek.FORMATS, *dots.FORMATS, *kimi.FORMATS, *minimax.FORMATS)
