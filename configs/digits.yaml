# yaml-language-server: $schema=schema.json
# Ten classes, so there is no positive class and no cutoff: the top-scoring class is predicted.
title: Handwritten digits
description: The UCI optical digits data of Alpaydin and Kaynak, as scikit-learn ships it.
seed: 1
dataset:
  builtin: digits
split: {method: holdout, test_size: 0.4}
models:
  logistic:
    estimator: sklearn.linear_model.LogisticRegression
    params: {max_iter: 500}
    preprocess: {scale: standard}
  naive bayes:
    estimator: sklearn.naive_bayes.GaussianNB
gates:
  - {metric: accuracy, model: logistic, min: 0.93}
  - {metric: recall, model: logistic, class: each, min: 0.75}
