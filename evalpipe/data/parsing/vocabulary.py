"""The distinct values of a column of labels or levels, with spellings of one value merged."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from evalpipe.data.parsing.spelling import choose_naming, is_another_code, meaning, tidy, trimmed
from evalpipe.errors import first_few

# Pairs of labels in which either implies the other, by their `meaning`.
OPPOSITES = [
    ("0", "1"),
    ("no", "yes"),
    ("n", "y"),
    ("f", "t"),
    ("negative", "positive"),
    ("neg", "pos"),
]
_LISTED = 12


@dataclass(frozen=True)
class Vocabulary:
    """A column's values under one name each, with notes on the spellings that were merged."""

    counts: Counter[str]  # by name, which is the commonest spelling
    names: dict[str, str]  # of each spelling
    notes: list[str]

    @classmethod
    def of(
        cls, spellings: Mapping[str, int], column: str, apart: Collection[str] = ()
    ) -> "Vocabulary":
        """Merge spellings under the commonest. Those that the config keeps `apart` stay so."""
        groups: dict[str, Counter[str]] = defaultdict(Counter)
        form_of = choose_naming([*spellings, *apart])
        for spelled, count in sorted(spellings.items()):
            form = form_of(spelled)
            groups[meaning(form) if form == tidy(form) else form][form] += count
        name_of: dict[str, str] = {}
        for key, forms in groups.items():
            if len(forms.keys() & set(apart)) > 1 or _is_case_sensitive(key, len(groups)):
                name_of |= {form: form for form in forms}
            else:
                name_of |= dict.fromkeys(forms, forms.most_common(1)[0][0])
        names = {spelled: name_of[form_of(spelled)] for spelled in spellings}
        counts: Counter[str] = Counter()
        for spelled, count in spellings.items():
            counts[names[spelled]] += count
        return cls(counts, names, merging_notes(names, column))


def merging_notes(names: Mapping[str, str], column: str) -> list[str]:
    """A sentence for each name that several spellings became. `names` is by spelling."""
    spellings: dict[str, set[str]] = defaultdict(set)
    for spelled, name in names.items():
        spellings[name].add(spelled.strip())
    merged = [
        f"{', '.join(map(repr, sorted(forms - {name})))} was read as {name!r}"
        for name, forms in sorted(spellings.items())
        if len(forms) > 1
    ]
    return [f"In {column!r}, {first_few(merged, _LISTED, '; ')}."] if merged else []


def find(written: str, names: Collection[str]) -> str | None:
    """The one name that `written` is a spelling of."""
    for form in (trimmed(written), tidy(written)):
        if form in names:
            return form
    matches = [name for name in names if meaning(name) == meaning(written)]
    return matches[0] if len(matches) == 1 and not is_another_code(written, matches[0]) else None


def unaliased(written: str, aliases: Mapping[str, str], names: Collection[str] = ()) -> str:
    """What `aliases` turn a label into. One that spells any of `names` is left as it is."""
    key = None if not aliases or find(written, names) else find(written, aliases)
    return written if key is None else aliases[key]


def listing(counts: Mapping[str, int], shown: int = 8) -> str:
    """Classes with their rows. The rarest are kept in view, since strays are among them."""
    ordered = [f"{name!r} ({count:,})" for name, count in Counter(counts).most_common()]
    if len(ordered) > shown:
        ordered = [*ordered[: shown // 2], "…", *ordered[-(shown // 2) :]]
    return ", ".join(ordered)


def _is_case_sensitive(key: str, values: int) -> bool:
    """Whether case tells values apart, as in short codes such as the genotypes AA, Aa and aa."""
    answer = any(key in pair for pair in OPPOSITES)
    return len(key) <= 2 and key.isalpha() and values != 2 and not (answer and values <= 3)
