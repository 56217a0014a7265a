title: Two classes (simulated data)
card: {owner: Retention team}
dataset: {path: rows.csv, target: churned, positive: yes, time: day, period: month, features: [usage]}
split: {method: kfold, folds: 3}
models:
  tree:
    estimator: sklearn.tree.DecisionTreeClassifier
    params: {max_depth: 2}
  live: {scores: score}
resampling: [none, class_weight]
thresholds: {default: 0.5}
costs: {fp: 1, fn: 5}
metrics: {f2: 5 * tp / (5 * tp + 4 * fn + fp)}
slices: [plan]
gates:
  - {metric: roc_auc, model: live, versus: previous, margin: 0.3}
  - {metric: recall, model: live, slice: plan, min: 0.2}
