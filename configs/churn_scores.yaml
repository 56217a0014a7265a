# yaml-language-server: $schema=schema.json
# Scores made elsewhere: nothing is trained, and every row is evaluated.
title: Churn, champion against challenger (simulated data)
description: The customers and both models' scores are simulated, by configs/data/generate.py.
card:
  intended use: Choosing which customers get a retention offer.
  limits: Simulated data. The figures describe no real model.
dataset:
  path: data/simulated_churn_scores.csv
  target: churned
  positive: yes
  time: scored_on
models:
  champion: {scores: p_v1}
  challenger: {scores: p_v2}
thresholds:
  default: 0.2
  top tenth: {top: 10%}
slices: [region, plan]
gates:
  - {metric: recall, model: each, min: 0.7}
  - {metric: roc_auc, model: challenger, slice: region, min: 0.75}
  - {metric: roc_auc, model: challenger, versus: champion, margin: 0.01}
