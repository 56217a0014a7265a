# yaml-language-server: $schema=schema.json
# A rare class: two models, with and without resampling, under cross-validation.
title: Payment fraud (simulated data)
description: The payments are simulated, by configs/data/generate.py.
seed: 7
dataset:
  path: data/simulated_payments.csv
  target: outcome
  positive: fraud
split: {method: kfold, folds: 5}
models:
  logistic:
    estimator: sklearn.linear_model.LogisticRegression
  forest:
    estimator: sklearn.ensemble.RandomForestClassifier
    params: {n_estimators: 25, min_samples_leaf: 10}
resampling: [none, smote]
thresholds:
  # A missed fraud costs ten times a needless review. The cutoff is fitted on training rows.
  cheapest: {costs: {fp: 1, fn: 10}}
  even: 0.5
slices: [channel]
