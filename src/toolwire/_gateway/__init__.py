"""An HTTP gateway: three APIs in front, and a backend's raw completions or its chat route behind.

A request passes through the folders in turn. `http` takes it in. A `Protocol` in `requests` reads
it into a `Task`, and nothing else knows which API the client speaks. The `router` hands the task to
a `Generator`: that of `raw` renders a prompt and sends a grammar, and that of `chat` leaves both to
the backend. Either gives an `Attempt`, which parses the backend's stream into events. In `turn`,
a `Generation` checks those, retries a call that failed, and hands them back to the protocol to
encode. `upstream.EventStream.relay` is the one loop through which every token passes.

One event loop serves all streams, so work whose cost a client decides goes to a helper process
(`offload`). `setup` puts the parts together, and asks `discovery` for what no flag has said.
`models` does so for each model of a backend, and gives each its own router. `ollama` is the chat
generator on Ollama's native route.
"""
