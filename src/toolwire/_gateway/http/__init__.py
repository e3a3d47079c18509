"""The side that faces clients.

`server` has the routes. Its `Middleware` gives each handler an `Exchange`, the client's side of one
request, and turns whatever the handler raises into an error in that client's protocol. `record`
appends turns to a file, and `workers` runs the application in one process or several.
"""
