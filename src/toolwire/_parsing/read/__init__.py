"""The readers of a turn: generators that yield a state, and are sent what it found.

Each owns its state, and holds the readers below it:

    regions, messages   one layout each: the reasoning, the content, and where calls begin
      prose             the text of either, with its stop tokens and stray markers
      blocks            each block of calls: where it stands, and what becomes of it
        lookahead       reads a block in doubt without sending it, to see what follows
        section         reads a block, and returns a named outcome
          call          one call
          damage        a call that broke: repaired, refused or cut
"""
