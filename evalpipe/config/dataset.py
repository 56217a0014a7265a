"""The config's `dataset`: where the rows are, and the roles of their columns."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from evalpipe.config import shorthands
from evalpipe.config.keys import KeyGroup, doc
from evalpipe.config.values import (
    Duration,
    Mark,
    ScalarOr,
    Text,
    Texts,
    TimeZone,
    matching,
)

Period = Literal["day", "week", "month"]
BUILTIN_TARGET = "target"


class Read(KeyGroup):
    separator: Annotated[Mark, BeforeValidator(shorthands.separator)] | None = doc(
        "The character between fields. Detected when not given."
    )
    quote: Annotated[str, matching(r"[^\r\n]|none", "one character, or none")] | None = doc(
        'The character round a field, or none. Default: ".'
    )
    escape: Mark | None = doc("The character that escapes a quote, such as a backslash.")
    decimal_comma: bool | None = doc("Whether 0,5 means a half. Detected when not given.")
    encoding: str = doc("The text encoding, such as cp1252.", "utf-8")
    skip_rows: int | None = doc("Lines above the header. Detected when not given.", ge=0)
    columns: list[Text] | None = doc("Column names, for a file with no header.")
    null_values: Texts | None = doc("The texts that mean a missing value.")
    sheet: Annotated[str | int, BeforeValidator(shorthands.sheet)] | None = doc(
        "An Excel sheet, by name or by position."
    )
    date_format: str | None = doc("How dates are written, such as %d/%m/%Y.")


class Join(KeyGroup):
    path: str = doc("The second file.", ...)
    key: Texts = doc("The column, or columns, that both files share.", [])
    by_position: bool = doc("In place of `key`: match the files row for row.", False)
    read: Read = doc("Reader options for the second file.", Read())
    unmatched: Text | None = doc("The label of rows with no match, which are otherwise dropped.")


class Window(KeyGroup):
    last: Duration | None = doc("How far back rows are kept, such as 30d.")
    lag: Duration | None = doc("How long labels take to mature. Later rows are left out.")


class DatasetConfig(KeyGroup):
    builtin: Literal["breast_cancer", "iris", "wine", "digits"] | None = doc(
        "A data set that ships with scikit-learn."
    )
    path: str | None = doc("A file, glob, URL or Delta table.")
    query: str | None = doc("SQL to run on `connection`.")
    connection: str | None = doc("A database URI. Write a password as ${NAME}.")
    target: ScalarOr[Text, Annotated[list[Text], Field(min_length=2)]] | None = doc(
        "The label column; for several tags to a row, it may be a list of 0/1 columns."
    )
    raters: list[Text] | None = doc(
        "In place of `target`: a column for each rater. The label is their majority.", min_length=2
    )
    proxy: Text | None = doc("A column of cheap labels for every row, such as an LLM judge's.")
    tags: Annotated[
        Literal[True] | Annotated[str, Field(min_length=1)] | None,
        BeforeValidator(shorthands.tags, json_schema_input_type=bool | str | None),
    ] = doc("Several tags to a row: true if `target` holds lists, or else their separator.")
    positive: Text | None = doc("The class that counts as positive, as the data spells it.")
    classes: list[Text] | None = doc("Every class, in the order to show them.", min_length=2)
    ordered: bool = doc("Whether `classes` run from lowest to highest.", False)
    recode: dict[Text, Text] | None = doc("Label to label, for a class that has two spellings.")
    names: dict[Text, Text] | None = doc("What to call each label, as in {1: ill, 0: well}.")
    features: Texts | None = doc("Columns to train on. Default: all that have no other role.")
    exclude: Texts = doc("Columns not to train on.", [])
    id: Text | None = doc("The column that identifies an item. Rows that share one are one unit.")
    keep: Texts = doc("Other columns to carry into exports.", [])
    weight: Text | None = doc("The column of row weights.")
    inclusion: Text | None = doc("The column of probabilities with which rows were picked.")
    prevalence: float | None = doc(
        "The positive class's share in use, if the rows were sampled by outcome.",
        ge=0.000001,
        le=0.999999,
    )
    group: Text | None = doc("The column naming the unit that rows share, such as a patient.")
    time: Text | None = doc("The column that holds each row's date.")
    timezone: TimeZone | None = doc("The IANA zone of days, and of times with none. Default: UTC.")
    period: Period | None = doc("The step of the metrics over `time`. Default: by the span.")
    join: Join | None = doc("Columns, usually the labels, from a second file.")
    where: str | None = doc("A SQL condition that rows must meet.")
    window: Window | None = doc("The span of `time` to evaluate, counted back from --as-of.")
    dropped: Literal["ignore"] | None = doc("Gates may take dropped rows as missing at random.")
    read: Read = doc("Reader options.", Read())

    @property
    def exported(self) -> list[str]:
        """The columns that exports carry: `id`, then `keep`."""
        return list(dict.fromkeys([*filter(None, [self.id]), *self.keep]))

    @property
    def has_pool(self) -> bool:
        """Whether the rows with no label are part of the design, and so are not dropped."""
        return bool(self.inclusion or self.proxy)

    @property
    def has_tags(self) -> bool:
        """Whether a row may have several tags."""
        return bool(self.tags) or isinstance(self.target, list)

    @property
    def targets(self) -> list[str]:
        """The label column, each rater's, or each tag's 0/1 column. Empty if none is named."""
        if self.raters:
            return self.raters
        if isinstance(self.target, list):
            return self.target
        return [self.target or BUILTIN_TARGET] if self.target or self.builtin else []

    @property
    def source(self) -> tuple[object, ...]:
        """What tells one table from another."""
        return self.builtin, self.path, self.query, self.connection, self.read.sheet

    def without_join(self) -> "DatasetConfig":
        """These keys, for the main table alone."""
        return self.model_copy(update={"join": None})

    def for_sample(self, sample: "DatasetConfig") -> "DatasetConfig":
        """A sample's own keys over these.

        It inherits neither `where` nor `window` and, if it is another table, no `join`,
        `inclusion` or `proxy`.
        """
        own = sample.model_dump(exclude_unset=True)
        kept = self.model_dump(exclude_unset=True, exclude={"where", "window"})
        if own.keys() & {"builtin", "path", "query"}:
            connection = self.connection if sample.query else None
            kept |= {"builtin": None, "path": None, "query": None, "connection": connection}
        own["read"] = kept.get("read", {}) | own.get("read", {})
        if DatasetConfig.model_validate(kept | own).source != self.source:
            kept["join"] = kept["inclusion"] = kept["proxy"] = None
        if sample.target or sample.raters:
            kept["target"] = kept["raters"] = None
        return DatasetConfig.model_validate(kept | own)
