"""What a store's URL says. No message here quotes it, since it may hold a password."""

from __future__ import annotations

from dataclasses import dataclass, field

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from ruleloop import StoreError

_LEASE = "lease_seconds="
# Without these, a server that vanishes from the network is waited for for a quarter of an hour.
_DEFAULTS = conninfo_to_dict("application_name=ruleloop connect_timeout=10 keepalives_idle=10 tcp_user_timeout=20000")


@dataclass(frozen=True)
class Address:
    """A process that gives no sign of life for `lease_seconds` loses its sessions and its jobs."""

    conninfo: str = field(repr=False)
    lease_seconds: float

    @classmethod
    def of(cls, url: str) -> Address:
        base, _, query = url.partition("?")
        theirs, seconds = [], "20"
        for option in filter(None, query.split("&")):
            if option.startswith(_LEASE):
                seconds = option.removeprefix(_LEASE)
            else:
                theirs.append(option)
        if not (seconds.isdecimal() and 1 <= float(seconds) <= 3600):
            raise StoreError('"lease_seconds" in the store\'s URL must be a whole number from 1 to 3600.')
        try:
            options = _DEFAULTS | conninfo_to_dict(f"{base}?{'&'.join(theirs)}") | {"client_encoding": "UTF8"}
        except (psycopg.Error, UnicodeError):
            example = "postgresql://USER:PASSWORD@HOST:5432/DATABASE?sslmode=require"
            raise StoreError(f"The store's URL cannot be read. Write {example}, with %XX for any sign.") from None
        return cls(make_conninfo("", **options), float(seconds))
