"""The study's targets, and its results as Markdown tables."""

import polars as pl

from benchmarks.coverage.claims.study import COVERED, SQUARED_ERROR, is_missed

MEAN_RANGE = (0.93, 0.97)
CELL_FLOOR = 0.92
WRONG_SIDE = 0.05

_COVERAGE = 1 - (pl.col("too_high") + pl.col("too_low")) / pl.col("intervals")
_DESIGN, _IS_ECE = pl.col("design"), pl.col("metric") == "ece"
_BINORMAL = (_DESIGN == "plain") & (pl.col("shape") == "binormal")
_DESIGNS = {
    "Large": _BINORMAL & pl.col("large"),
    "Small": _BINORMAL & ~pl.col("large"),
    "Shapes": (_DESIGN == "plain") & ~_BINORMAL & ~pl.col("shape").str.ends_with("grades"),
    "Ties": (_DESIGN == "plain") & pl.col("shape").str.ends_with("grades"),
    "Weighted": _DESIGN == "weighted",
    "Grouped": _DESIGN == "grouped",
    "K-fold": _DESIGN == "kfold",
    "Classes": _DESIGN == "classes",
    "Differences": _DESIGN == "difference",
    "Rules": _DESIGN == "rule",
}
_TASKS = {name.title(): name == _DESIGN for name in ("grades", "answers", "tags")}
_OF_LABELS = "^(`evalpipe size`|The bound within reach|On picked rows|With a judge|With raters)"
_SHOWN = (
    "accuracy balanced_accuracy precision recall specificity f1 f1_macro mcc expected_cost roc_auc "
    "roc_auc_macro average_precision average_precision_macro ks brier log_loss ece "
    "calibration_intercept calibration_slope"
)


def _by_design(intervals: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(
        intervals.filter(rows).with_columns(Design=pl.lit(name), coverage=_COVERAGE)
        for name, rows in (_DESIGNS | _TASKS).items()
    )


def _pooled(count: str) -> pl.Expr:
    return pl.sum(count) / pl.sum("intervals")


def _errors(rate: float) -> pl.Expr:
    return (rate * (1 - rate) / pl.col("intervals")).sqrt()


def _one_sided(cells: pl.DataFrame) -> pl.DataFrame:
    """For each design and metric: how often a bound right at the truth is wrongly settled."""
    sums = cells.group_by("Design", "metric", maintain_order=True).agg(
        pl.sum("too_high", "too_low", "intervals")
    )
    return sums.with_columns(wrong=pl.max_horizontal("too_high", "too_low") / pl.col("intervals"))


def misses(intervals: pl.DataFrame, claims: pl.DataFrame) -> list[str]:
    cells = _by_design(intervals)
    means = cells.filter(~_IS_ECE, pl.col("Design") != "Small").group_by("Design")
    missed = (
        cells.filter("large", pl.col("coverage") < CELL_FLOOR - 2 * _errors(CELL_FLOOR)),
        means.agg(pl.mean("coverage")).filter(~pl.col("coverage").is_between(*MEAN_RANGE)),
        _one_sided(cells).filter(pl.col("wrong") > WRONG_SIDE + 2 * _errors(WRONG_SIDE)),
    )
    rows = [row for table in missed for row in table.to_dicts()]
    return [f"Target missed: {row}" for row in [*rows, *filter(is_missed, claims.to_dicts())]]


def summary(intervals: pl.DataFrame, claims: pl.DataFrame) -> str:
    cells = _by_design(intervals)
    by_metric = pl.col("what").str.contains("` (covers|has this width)$")
    of_labels = pl.col("claim").str.contains(_OF_LABELS)
    by_pool = pl.col("what").str.contains(f"({COVERED}|{SQUARED_ERROR})$")
    tables = (
        _coverage(cells),
        _of_tasks(cells),
        _gates(cells),
        _claims(claims.filter(~by_metric, ~of_labels)),
        _sampling_designs(claims.filter(by_metric)),
        _pools(claims.filter(of_labels, by_pool)),
        _claims(claims.filter(of_labels, ~by_pool)),
    )
    return "\n\n".join(map(_markdown, tables))


def _percent(share: pl.Expr) -> pl.Expr:
    return (share * 100).round(1)


def _coverage(cells: pl.DataFrame) -> pl.DataFrame:
    cells = cells.filter(pl.col("Design").is_in(list(_DESIGNS)))
    shown = pl.DataFrame({"metric": _SHOWN.split()}).join(cells, "metric", maintain_order="left")

    def entry(design: str) -> pl.Expr:
        coverage = pl.col("coverage").filter(pl.col("Design") == design)
        worst = (coverage.min() * 100).round().cast(int)
        return pl.format("{} ({})", _percent(coverage.mean()), worst).fill_null("")

    return shown.group_by(Metric=pl.format("`{}`", "metric"), maintain_order=True).agg(
        **{design: entry(design) for design in _DESIGNS}
    )


def _of_tasks(cells: pl.DataFrame) -> pl.DataFrame:
    own = cells.filter(pl.col("Design").is_in(list(_TASKS)))
    each = pl.format("`{}` {}", "metric", _percent(pl.col("coverage")))
    means = own.group_by("Design", "metric", maintain_order=True).agg(pl.mean("coverage"))
    return means.group_by(Task="Design", maintain_order=True).agg(Coverage=each.str.join(", "))


def _gates(cells: pl.DataFrame) -> pl.DataFrame:
    worst = _one_sided(cells).sort("wrong", maintain_order=True).group_by("Design").last()
    power = (_pooled("settled_below") + _pooled("settled_above")) / 2
    table = cells.filter(~_IS_ECE).group_by("Design", maintain_order=True)
    return (
        table.agg(
            coverage=_percent(pl.mean("coverage")),
            too_high=_percent(_pooled("too_high")),
            too_low=_percent(_pooled("too_low")),
            power=_percent(power),
        )
        .join(worst.select("Design", "metric", "wrong"), "Design", maintain_order="left")
        .select(
            "Design",
            pl.format("{}%", "coverage").alias("Covers"),
            pl.format("{}%, {}%", "too_high", "too_low").alias("Wrongly above, below"),
            pl.format("{}% (`{}`)", _percent(pl.col("wrong")), "metric").alias("Worst metric"),
            pl.format("{}%", "power").alias("Settled at 3 errors"),
        )
    )


def _claims(claims: pl.DataFrame) -> pl.DataFrame:
    rate, least, most = pl.col("rate"), *(pl.col(x).first() for x in ("least", "most"))
    least, most = ((x * 100).round(1).cast(str).str.strip_suffix(".0") for x in (least, most))
    target = (
        pl.when(pl.first("least") <= 0)
        .then(pl.format("≤ {}%", most))
        .when(pl.first("most") == 1)
        .then(pl.format("≥ {}%", least))
        .otherwise(pl.format("{}–{}%", least, most))
    )
    span = pl.format(" ({} to {})", _percent(rate.min()), _percent(rate.max()))
    pooled = _percent((rate * pl.col("runs")).sum() / pl.sum("runs"))
    named = claims.with_columns(
        Claim=pl.format("{} {}", "claim", "what"),
        missed=pl.Series([is_missed(record) for record in claims.to_dicts()]),
    )
    return named.group_by("Claim", maintain_order=True).agg(
        Cases=pl.len().cast(str),
        Runs=pl.sum("runs").cast(str),
        Rate=pl.format("{}%{}", pooled, pl.when(pl.len() > 1).then(span).otherwise(pl.lit(""))),
        Target=target
        + pl.when(pl.any("missed")).then(pl.lit(", **missed**")).otherwise(pl.lit(""))
        + pl.when(pl.sum("missed") > 1)
        .then(pl.format(" in {} cases", pl.sum("missed")))
        .otherwise(pl.lit("")),
    )


def _sampling_designs(claims: pl.DataFrame) -> pl.DataFrame:
    """A row for each case, with each metric's coverage and, in brackets, its mean width."""
    rows: dict[str, dict[str, str]] = {}
    covering, widths = (claims.filter(pl.col("what").str.ends_with(x)) for x in ("covers", "width"))
    for record, width in zip(covering.to_dicts(), widths["rate"], strict=True):
        name = f"{record['claim']}: {record['case']}"
        row = rows.setdefault(name, {"Design": name, "Runs": str(record["runs"])})
        missed = ", **missed**" if is_missed(record) else ""
        row[record["what"].split()[0]] = f"{record['rate'] * 100:.0f} ({width:.2g}){missed}"
    return pl.DataFrame(list(rows.values()))


def _pools(claims: pl.DataFrame) -> pl.DataFrame:
    """A row for each case of few labels: how its figures are covered, and what a label is worth."""
    mark = pl.Series([", **missed**" * is_missed(record) for record in claims.to_dicts()])
    what, rate, is_covered = pl.col("what"), pl.col("rate"), pl.col("what").str.ends_with(COVERED)
    figure = pl.format("{}% ({}){}", _percent(rate), what.str.strip_suffix(COVERED), "mark")
    worth = (1 / rate).round_sig_figs(2).cast(str).str.strip_suffix(".0") + pl.col("mark")
    cases = claims.with_columns(mark=mark).group_by(Case="case", maintain_order=True)
    return cases.agg(
        Covers=pl.format("{}%", _percent(rate.filter(is_covered).mean())),
        Lowest=figure.filter(
            is_covered & ((pl.col("mark") != "") | (rate == rate.filter(is_covered).min()))
        ).str.join("; "),
        **{
            f"`{name}`": worth.filter(what == f"`{name}`{SQUARED_ERROR}").str.join()
            for name in ("accuracy", "precision", "recall", "f1")
        },
    )


def _markdown(table: pl.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.width, *table.rows()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
