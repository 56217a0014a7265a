# yaml-language-server: $schema=schema.json
title: Loan defaults, a whole review
description: Simulated loans. The scorecard in use, and a boosted model that might replace it.
dataset:
  path: data/simulated_loans.parquet
  target: defaulted
  names: {1: defaulted, 0: repaid}
  id: loan
  features: [age, income, amount, arrears, channel]
split: {method: kfold, folds: 3}
models:
  scorecard: {scores: pd}
  boosting:
    estimator: sklearn.ensemble.HistGradientBoostingClassifier
    params: {max_depth: 3, max_iter: 60}
thresholds: [0.2]
fairness: [sex, {column: age, bins: [30, 60]}]
grades: {column: rating, order: [A, B, C, D, E, F]}
diagnose: [segments, importance, labels]
report: {examples: 5}
gates:
  - {metric: roc_auc, model: each, min: 0.75}
  - {metric: selection_rate, model: each, slice: sex, min_ratio: 0.8}
