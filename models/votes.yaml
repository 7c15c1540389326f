# A network for datasets/votes.csv.
#
# Votes on foreign policy, defence and social order go together, also within a party. Naive Bayes
# counts them as nine independent clues, and so takes conservative Democrats for Republicans.
# Here they depend on one hidden outlook, which EM finds, and together they count as one clue.
#
#   bnclass compare datasets/votes.csv --target party --model models/votes.yaml
name: votes
target: party
nodes:
  party: {states: [democrat, republican]}
  outlook: {parents: [party], hidden: true, states: 2}

  el-salvador-aid: {parents: [outlook]}
  aid-to-nicaraguan-contras: {parents: [outlook]}
  anti-satellite-test-ban: {parents: [outlook]}
  mx-missile: {parents: [outlook]}
  religious-groups-in-schools: {parents: [outlook]}
  crime: {parents: [outlook]}
  superfund-right-to-sue: {parents: [outlook]}
  education-spending: {parents: [outlook]}
  duty-free-exports: {parents: [outlook]}

  physician-fee-freeze: {parents: [party]}
  adoption-of-the-budget-resolution: {parents: [party]}
  synfuels-corporation-cutback: {parents: [party]}
  handicapped-infants: {parents: [party]}
  water-project-cost-sharing: {parents: [party]}
  immigration: {parents: [party]}
  export-administration-act-south-africa: {parents: [party]}
