"""What every stored record is built on."""

from pydantic import BaseModel, ConfigDict, Field

from evalpipe.results.keys import CandidateId


class Record(BaseModel):
    """A frozen part of the results. It refuses NaN and infinity, which JSON lacks."""

    model_config = ConfigDict(
        frozen=True, populate_by_name=True, serialize_by_alias=True, allow_inf_nan=False
    )

    def __init_subclass__(cls) -> None:
        """Make each `[]` anew. Pydantic would deep-copy it, which is most of the time of a read."""
        for name in cls.__annotations__:
            if (default := vars(cls).get(name)) in ([], {}):
                setattr(cls, name, Field(default_factory=type(default)))


class Keyed(Record):
    """A record about one model trained with one resampling."""

    model: str
    resampling: str

    @property
    def who(self) -> CandidateId:
        """The candidate that it is about."""
        return CandidateId(self.model, self.resampling)
