dataset: {path: rows.csv, target: y}
models: {m: {predictions: p}}
gates: [{metric: accuracy, versus: previous, margin: 0.1}]
report: {sections: [summary, history]}
