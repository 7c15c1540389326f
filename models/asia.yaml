# The fictitious chest clinic of Lauritzen and Spiegelhalter (1988), with their probabilities.
#
#   bnclass query models/asia.yaml lung --given smoke=yes --given xray=yes
name: asia
target: lung
nodes:
  asia: {states: [yes, no], table: [0.01, 0.99]}    # a recent visit to Asia
  smoke: {states: [yes, no], table: [0.5, 0.5]}
  tub:    # tuberculosis
    parents: [asia]
    states: [yes, no]
    table: {yes: [0.05, 0.95], no: [0.01, 0.99]}
  lung:    # lung cancer
    parents: [smoke]
    states: [yes, no]
    table: {yes: [0.1, 0.9], no: [0.01, 0.99]}
  bronc:    # bronchitis
    parents: [smoke]
    states: [yes, no]
    table: {yes: [0.6, 0.4], no: [0.3, 0.7]}
  either:    # tuberculosis or lung cancer: a definition, so never observed and never fitted
    parents: [lung, tub]
    states: [yes, no]
    hidden: true
    fixed: true
    table:
      yes: {yes: [1, 0], no: [1, 0]}
      no: {yes: [1, 0], no: [0, 1]}
  xray:    # a shadow on the X-ray
    parents: [either]
    states: [yes, no]
    table: {yes: [0.98, 0.02], no: [0.05, 0.95]}
  dysp:    # shortness of breath
    parents: [bronc, either]
    states: [yes, no]
    table:
      yes: {yes: [0.9, 0.1], no: [0.8, 0.2]}
      no: {yes: [0.7, 0.3], no: [0.1, 0.9]}
