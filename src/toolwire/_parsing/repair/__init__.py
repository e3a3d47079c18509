"""Repairs of a call that broke: text goes in, and at most one reading comes out.

`edits` and `foreign` propose small changes to the text. `readings` has the strict reader read each
result, and accepts one only if no other gives different calls. `attempts` finds text that was meant
as a call and that nothing can repair, so that it is reported.
"""
