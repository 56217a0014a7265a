title: Three classes
dataset: {builtin: iris}
models:
  tree:
    estimator: sklearn.tree.DecisionTreeClassifier
    params: {max_depth: 2}
