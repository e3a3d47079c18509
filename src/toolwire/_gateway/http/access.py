"""Who gets in: with a key, whoever has it, and without one, no web page of another site.

A browser sends a page's plain POST to any address, but names the page in `Origin`. A page that has
its own name resolve to this machine needs no `Origin` to read, but that name is then the `Host`.
"""

import hmac
import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from aiohttp import web

from ..errors import GatewayError

_PREFLIGHT_SECONDS = 600


@dataclass(frozen=True, kw_only=True)
class Access:
    api_key: str | None = None
    origins: tuple[str, ...] = ()
    """Those of `--allow-origin`, as browsers spell them, or `*`. Each admits its host too."""

    loopback_name: str | None = "localhost"
    """What `--host` calls the gateway's loopback address. None if it listens on another."""

    def refusal(self, request: web.Request) -> GatewayError | None:
        """Why the request's `Origin` or `Host` keeps it out."""
        if self.api_key is not None or "*" in self.origins:
            return None
        origin, host = request.headers.get("origin"), request.headers.get("host")
        if origin is not None and origin not in self.origins and not _is_loopback(_name_in(origin)):
            return _forbidden("origin", origin)
        if host is None or self.loopback_name is None:
            return None
        name = _name_in(f"//{host}")
        if _is_loopback(name) or name in {self.loopback_name, *map(_name_in, self.origins)} - {""}:
            return None
        return _forbidden("host", host)

    def check_key(self, request: web.Request, key_header: str | None) -> None:
        """`key_header` may hold the key in place of `Authorization`."""
        if self.api_key is None:
            return
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        keys = [bearer if scheme.lower() == "bearer" else ""]
        keys += [request.headers.get(key_header, "")] if key_header else []
        if not any(
            key.isascii() and hmac.compare_digest(key.strip(), self.api_key) for key in keys
        ):
            message = "the API key is missing or wrong"
            headers = {"WWW-Authenticate": "Bearer"}
            raise GatewayError(401, "invalid_api_key", message, headers=headers)

    def cors_headers(self, request: web.Request) -> dict[str, str]:
        """What lets the page that sent the request read its response, if that page may."""
        origin = request.headers.get("origin")
        if origin is None or (origin not in self.origins and "*" not in self.origins):
            return {}
        return {
            "Access-Control-Allow-Origin": origin if origin in self.origins else "*",
            "Access-Control-Expose-Headers": "x-request-id, request-id, retry-after",
            "Vary": "Origin",
        }

    def preflight(self, request: web.Request, method: str) -> web.Response:
        """The answer to a browser that asks whether a page may use a route."""
        if not self.cors_headers(request):
            message = "pages of this origin are not admitted; name it in --allow-origin"
            raise GatewayError(403, "forbidden", message)
        asked = request.headers.get("access-control-request-headers", "")
        headers = {
            "Access-Control-Allow-Methods": method,
            "Access-Control-Allow-Headers": asked if asked.isascii() else "",
            "Access-Control-Allow-Private-Network": "true",
            "Access-Control-Max-Age": str(_PREFLIGHT_SECONDS),
        }
        return web.Response(status=204, headers=headers)


def _name_in(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").removesuffix(".")
    except ValueError:
        return ""


def _is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost" or name.endswith(".localhost")


def _forbidden(header: str, value: str) -> GatewayError:
    fix = "set TOOLWIRE_API_KEY, or give its URL as --allow-origin"
    return GatewayError(403, "forbidden", f"the {header} {value[:200]!r} is not admitted; {fix}")
