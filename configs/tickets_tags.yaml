# yaml-language-server: $schema=schema.json
# Any number of tags to a row, with a cutoff that is fitted for each tag.
title: Ticket tags
dataset:
  path: data/simulated_tickets.csv
  target: tags
  tags: "|"
models:
  tagger:
    scores: {angry: p_angry, repeat: p_repeat, legal: p_legal, vip: p_vip}
thresholds:
  balanced: {maximize: f1}
slices: [channel]
gates:
  - {metric: recall, class: each, min: 0.5}
