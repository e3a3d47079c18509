"""The format of an imaginary model, as its vendor would ship it."""

from toolwire import Calls, Format, Params

ACME = Format(
    name="acme",
    models=("acme/Acme-1-8B",),
    controls=("<|muse|>", "<|/muse|>", "<|act|>", "<|/act|>"),
    turn="<|bot|>",
    stops=("<|done|>",),
    reasoning="<|muse|>$text<|/muse|>",
    starts_in_reasoning=True,
    closed_by={"thinking": False},
    calls=Calls(
        section="\n<|act|>\n$calls<|/act|>",
        call='<use tool="$name">\n$body</use>\n',
        body=Params('<arg name="$key">$value</arg>\n'),
    ),
)
