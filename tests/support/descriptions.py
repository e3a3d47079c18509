"""Small, sound descriptions, for tests to change one field of."""

from dataclasses import replace

from toolwire import Calls, Elements, Envelope, Format, Json, Messages, Params

PARAMS = Params('<p k="$key">$value</p>')
TAGS = Calls(section="<s>$calls</s>", call='<c n="$name">$body</c>', body=PARAMS)
NAMED = Calls(call="<c>$name<a>$body</c>", body=Json())
ENVELOPE = Calls(section="<c>$call</c>", body=Envelope())
REGIONS = Format(name="x", reasoning="<t>$text</t>", stops=("<e>",), calls=TAGS)
MESSAGES = replace(REGIONS, content="<f>$text</f>", messages=Messages(separator="<m>"))
ELEMENTS = Elements("<$key>$value</$key>")
