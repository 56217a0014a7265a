"""Objects in a store or on a web server."""

import re
import shutil
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import polars as pl

from evalpipe.data.readers.spool import Spool

_TIMEOUT_SECONDS = 60


def is_url(written: str) -> bool:
    """Whether it starts with a scheme. A Windows drive letter is none."""
    return bool(re.match(r"\w{2,}://", written))


def is_web(url: str) -> bool:
    """Whether it is on a web server, and not in an object store."""
    return url.startswith(("http://", "https://"))


def without_secrets(text: str) -> str:
    """The text without the user and query of any URL, even one that lacks its scheme and host."""
    return re.sub(r"(?i)(?<=://)[^/\s]*@|(\?|%3F)\S+", "", text)


def list_objects(folder: str) -> dict[tuple[str, ...], int]:
    """The size of each object below a folder of a store, by the parts of its path from there."""
    from obstore.exceptions import BaseError
    from obstore.store import from_url

    scheme, _, bucket, *parts = folder.split("/")
    options: dict[str, Any] = {}
    if scheme in ("s3:", "s3a:"):
        # Like polars, which reads the objects, take boto3's credentials if it has any.
        with suppress(ImportError, ValueError):
            from obstore.auth.boto3 import Boto3CredentialProvider

            options["credential_provider"] = Boto3CredentialProvider()
    try:
        found = from_url(f"{scheme}//{bucket}", **options).list("/".join(parts) or None).collect()
    except (BaseError, ValueError) as error:
        raise OSError(str(error)) from None
    return {tuple(each["path"].split("/")[len(parts) :]): each["size"] for each in found}


def is_parquet(url: str) -> bool:
    """Whether the object can be read as Parquet, whatever its name."""
    with suppress(OSError, pl.exceptions.PolarsError):
        return bool(pl.scan_parquet(url, glob=False, hive_partitioning=False).collect_schema())
    return False


def download(url: str) -> Spool:
    """A local copy: any file from a web server, or text from a store, which polars unzips."""
    spool = Spool()
    if not is_web(url):
        lines = pl.scan_lines(url, glob=False)
        lines.sink_csv(Path(spool), include_header=False, quote_style="never")
        return spool
    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as reply, Path(spool).open("wb") as copy:
            shutil.copyfileobj(reply, copy)
            if reply.length:
                raise OSError("the server sent only part of it")
    except (HTTPException, ValueError) as error:
        raise OSError(f"the address or the reply is not valid ({type(error).__name__})") from None
    return spool
