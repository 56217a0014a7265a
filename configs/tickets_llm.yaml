# yaml-language-server: $schema=schema.json
# Free-text answers with a confidence. How many tickets can be routed with no person?
title: Ticket topics from a language model
dataset:
  path: data/simulated_tickets.csv
  target: topic
models:
  llm:
    predictions: llm_answer
    confidence: llm_confidence
    abstain: [I cannot tell]
thresholds:
  automatic: {maximize: answer_rate, subject_to: {accuracy_answered: {min: 0.93}}}
slices: [channel]
gates:
  - {metric: accuracy_answered, min: 0.88}
