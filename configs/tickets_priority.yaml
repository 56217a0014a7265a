# yaml-language-server: $schema=schema.json
# Grades in order: a near miss is better than a far one.
title: Ticket priorities
dataset:
  path: data/simulated_tickets.csv
  target: priority
  classes: [low, normal, high, urgent]
  ordered: true
models:
  triage: {predictions: predicted_priority}
gates:
  - {metric: within_one, min: 0.95}
