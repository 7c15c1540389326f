# Whether to operate, and whether a scan is worth its price first. Its numbers are invented, and
# are no medical advice.
#
#   bnclass solve models/scan.yaml --given pain=mild
format: 4
name: scan
target: ill
nodes:
  ill: {states: [no, yes], table: [0.9, 0.1]}
  pain:
    parents: [ill]
    states: [none, mild, severe]
    table: {no: [0.7, 0.25, 0.05], yes: [0.1, 0.3, 0.6]}
  scan:
    parents: [ill]
    states: [clear, spot]
    table: {no: [0.9, 0.1], yes: [0.2, 0.8]}
    cost: 1
  act: {kind: decision, states: [wait, operate], parents: [pain, scan]}
  harm:
    kind: utility
    parents: [ill, act]
    table: {no: {wait: 0, operate: -5}, yes: {wait: -100, operate: -10}}
