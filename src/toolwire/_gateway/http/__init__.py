"""The side that faces clients.

`server` has the routes, and `pass_through` those that are the backend's own. The `Middleware` asks
`access` who gets in, gives each handler an `Exchange`, the client's side of one request, and turns
whatever the handler raises into an error in that client's protocol, from which `redaction` takes
the backend's key. `request_log` notes each request, `record` appends turns to a file, and `workers`
runs the application in one process or several.
"""
