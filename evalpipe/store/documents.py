"""Results files: the one place where a document becomes bytes, and bytes a document."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from evalpipe.errors import InputError
from evalpipe.results.document import FORMAT, Document


class _Versioned(BaseModel):
    format: int


def document_bytes(document: Document) -> bytes:
    return document.model_dump_json().encode() + b"\n"


def read_document(path: Path) -> Document:
    try:
        text = path.read_bytes()
        if (found := _Versioned.model_validate_json(text).format) > FORMAT:
            raise InputError(
                f"{path} has results format {found}, and this evalpipe reads up to format "
                f"{FORMAT}. Upgrade evalpipe to open it."
            )
        return Document.model_validate_json(text)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))
        raise InputError(
            f"{path} is not a whole evalpipe results file ({cause}). "
            "Use the .json file that `evalpipe run` writes."
        ) from None
