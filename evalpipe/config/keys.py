"""What every group of config keys is built on."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator


def doc(description: str, default: Any = None, **limits: Any) -> Any:
    """A config key with its help text. A default of `...` makes it required."""
    return Field(default, description=description, **limits)


class KeyGroup(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_keys_take_their_default(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = cls.model_fields
        return {name: item for name, item in given.items() if item is not None or name not in known}
