"""The side that faces clients: the routes, who gets in, and what is noted of each request."""
