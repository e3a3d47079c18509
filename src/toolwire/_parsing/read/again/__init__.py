"""A second reading of a call that broke, with one repair."""
