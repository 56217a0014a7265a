# yaml-language-server: $schema=schema.json
title: Loan scorecard, on a later sample
description: Simulated loans from 2025, against the sample that the scorecard was built on.
dataset:
  path: data/simulated_loans.parquet
  target: defaulted
  names: {1: defaulted, 0: repaid}
  time: granted
  where: "granted >= '2025-01-01'"
  features: [age, income, amount, arrears, channel]
samples:
  development: {where: "granted < '2025-01-01'"}
models:
  scorecard: {scores: pd}
thresholds: [0.2]
grades: {column: rating, order: [A, B, C, D, E, F]}
gates:
  - {metric: gini, versus: development, margin: 0.08}
  - {metric: psi, max: 0.25}
