"""The readers of a turn: generators that yield a state, and are sent what it found."""
