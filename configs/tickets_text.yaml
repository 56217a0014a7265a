# yaml-language-server: $schema=schema.json
# A model that reads prose, and offers its two likeliest topics.
title: Ticket topics from their text
dataset:
  path: data/simulated_tickets.csv
  target: topic
  features: [text, channel]
models:
  logistic:
    estimator: sklearn.linear_model.LogisticRegression
    params: {C: 3}
    preprocess: {text: [text]}
top_k: [2]
