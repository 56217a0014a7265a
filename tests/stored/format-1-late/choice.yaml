title: Three models (simulated data)
dataset: {path: rows.csv, target: churned}
models:
  new: {scores: new}
  old: {scores: old}
  flipped: {scores: flipped}
champion: old
thresholds: {launch: 0.5}
intervals: {replicates: 100}
slices: [plan]
gates:
  - {metric: roc_auc, model: new, min: 0.85}
  - {metric: roc_auc, model: old, min: 0.75}
