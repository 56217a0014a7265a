# yaml-language-server: $schema=schema.json
title: Breast cancer diagnosis
seed: 42
dataset:
  builtin: breast_cancer
  # scikit-learn's class 1 is benign. The class to detect is the other one, so it is named here.
  positive: malignant
split: {method: holdout, test_size: 0.3, stratify: false}
models:
  forest:
    estimator: sklearn.ensemble.RandomForestClassifier
resampling: [none, oversample, undersample, smote]
thresholds:
  default: 0.5
  sensitive: 0.4
gates:
  # A missed cancer is the error that matters.
  - {metric: recall, min: 0.8}
