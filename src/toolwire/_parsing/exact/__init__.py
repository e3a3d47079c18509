"""The lane for a whole turn that ends in calls, and is written exactly as the template writes it.

`turn` finds the end of the reasoning and the content with the reader's own states. `calls` then
takes each head and argument in one match, and leaves JSON to the standard library. Neither decides
anything: at a slip, a quotation or markup in a value they give None, and the reader starts afresh.
"""
