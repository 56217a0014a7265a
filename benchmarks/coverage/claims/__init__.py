"""Every verdict and finding that the study tries."""

from benchmarks.coverage.claims import (
    calibration,
    curve,
    designs,
    drift,
    first_page,
    gates,
    history,
    labellers,
    left_out,
    measures,
    models,
    monitoring,
    noise,
    picking,
    pooling,
    premises,
    prevalence,
    recommendation,
    repeats,
    review,
    rules,
    series,
    sizing,
    slices,
    units,
)

STUDIES = [
    study
    for module in (
        first_page,
        gates,
        history,
        left_out,
        measures,
        models,
        recommendation,
        calibration,
        curve,
        designs,
        prevalence,
        sizing,
        slices,
        rules,
        monitoring,
        series,
        drift,
        noise,
        pooling,
        premises,
        repeats,
        review,
        units,
        picking,
        labellers,
    )
    for study in module.STUDIES
    if study.can_run
]
