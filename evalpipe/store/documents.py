"""Results files: the one place where a document becomes bytes, and bytes a document."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from evalpipe.errors import InputError
from evalpipe.results.document import FORMAT, Document
from evalpipe.store.upgrade import with_missing_fields, with_missing_judgement


class _Versioned(BaseModel):
    format: int


def document_bytes(document: Document) -> bytes:
    """The contents of a results file."""
    return document.model_dump_json().encode() + b"\n"


def parse_document(fields: dict[str, Any]) -> Document:
    """Upgrade and validate parsed JSON. If the upgrade fails, validation names the fault."""
    with suppress(KeyError, TypeError, AttributeError):
        fields = with_missing_fields(fields)
    return Document.model_validate(fields)


def read_document(
    path: Path, called: str = "", cure: str = " Use the .json file that `evalpipe run` writes."
) -> Document:
    """Open a results file of this or any earlier release. Errors name it as `called`."""
    called = called or str(path)
    try:
        text = path.read_bytes()
        if (found := _Versioned.model_validate_json(text).format) > FORMAT:
            raise InputError(
                f"{called} has results format {found}, and this evalpipe reads up to format "
                f"{FORMAT}. Upgrade evalpipe to open it."
            )
        return with_missing_judgement(parse_document(from_json(text)))
    except OSError as error:
        raise InputError(f"Cannot read {called}: {error.strerror}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))
        raise InputError(
            f"{called} is not a whole evalpipe results file ({cause}).{cure}"
        ) from None
