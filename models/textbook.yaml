# A class Y with one direct clue, E1, and one that it reaches only through two hidden causes.
# The tables are made up for the example. With them the network answers questions without data:
#
#   bnclass query models/textbook.yaml Y --given E1=1 --given E2=1
#
# Summing out H1 and H2 leaves one table P(E2 | Y), so on data this network can express
# nothing that naive Bayes on E1 and E2 cannot.
name: textbook
target: Y
nodes:
  Y: {states: [0, 1], table: [0.6, 0.4]}
  E1:
    parents: [Y]
    states: [0, 1]
    table: {0: [0.8, 0.2], 1: [0.3, 0.7]}
  H1:
    parents: [Y]
    hidden: true
    states: [0, 1]
    table: {0: [0.9, 0.1], 1: [0.2, 0.8]}
  H2:
    parents: [Y]
    hidden: true
    states: [0, 1]
    table: {0: [0.7, 0.3], 1: [0.4, 0.6]}
  E2:
    parents: [H1, H2]
    states: [0, 1]
    table:    # by H1, then by H2
      0: {0: [0.95, 0.05], 1: [0.6, 0.4]}
      1: {0: [0.3, 0.7], 1: [0.1, 0.9]}
