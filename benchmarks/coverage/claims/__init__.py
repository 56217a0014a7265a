"""Every verdict and finding that the study tries."""

from benchmarks.coverage.claims import (
    calibration,
    gates,
    history,
    left_out,
    models,
    monitoring,
    review,
    rules,
    slices,
    units,
)

STUDIES = [
    study
    for module in (
        gates,
        history,
        left_out,
        models,
        calibration,
        slices,
        rules,
        monitoring,
        review,
        units,
    )
    for study in module.STUDIES
]
