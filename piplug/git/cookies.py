"""Git's `http.cookieFile`, in which Gerrit and some company gateways keep a login."""

import time

from piplug.net.addresses import Address


def cookie_header(file: str, address: Address) -> str:
    """The cookies for a repository. `http.cookiejar` refuses a file with no title line, as these usually are."""
    try:
        with open(file, encoding="utf-8-sig", errors="replace") as opened:
            rows = [line.strip().removeprefix("#HttpOnly_").split("\t") for line in opened]
    except OSError:
        return ""  # Git goes on without the file too.
    return "; ".join(f"{row[5]}={row[6]}" for row in rows if len(row) == 7 and _applies(row, address))


def _applies(row: list[str], address: Address) -> bool:
    domain, subdomains, path, secure, expires = (field.strip() for field in row[:5])
    domain = domain.lower().removeprefix(".")
    return (
        (address.host == domain or (subdomains.upper() == "TRUE" and address.host.endswith(f".{domain}")))
        and f"{address.path}/".startswith(path.rstrip("/") + "/")
        and (secure.upper() != "TRUE" or address.scheme == "https")
        and expires.isdecimal()
        and not 0 < float(expires) < time.time()
    )
