# A dynamic network of monthly visits. Its numbers are invented, and are no medical advice.
#
# A disease flares up and settles again. Smokers have more flares. A visit may have a blood test and
# a report of pain, and pain tends to last. All months share these tables.
#
#   bnclass sample models/visits.yaml --rows 24 --steps 12
format: 4
name: visits
target: state
nodes:
  smoker: {static: true, states: [no, yes], table: [0.7, 0.3]}
  state:
    parents: [smoker, previous(state)]
    states: [quiet, flare]
    initial: {no: [0.85, 0.15], yes: [0.7, 0.3]}
    table:
      no: {quiet: [0.96, 0.04], flare: [0.2, 0.8]}
      yes: {quiet: [0.92, 0.08], flare: [0.15, 0.85]}
  crp:
    parents: [state]
    transform: log
    unit: mg/L
    table: {quiet: {mean: 1.2, sd: 0.8}, flare: {mean: 2.2, sd: 0.8}}
  pain:
    parents: [state, previous(pain)]
    states: [no, yes]
    initial: {quiet: [0.8, 0.2], flare: [0.4, 0.6]}
    table:
      quiet: {no: [0.9, 0.1], yes: [0.6, 0.4]}
      flare: {no: [0.5, 0.5], yes: [0.2, 0.8]}
