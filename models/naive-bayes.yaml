# Naive Bayes for datasets/penguins.csv: the class is the only parent of every feature.
# States, bins and tables all come from the data:
#
#   bnclass fit models/naive-bayes.yaml datasets/penguins.csv -o penguins.bnc
name: penguins
target: species
nodes:
  species: {}
  island: {parents: [species]}
  sex: {parents: [species]}
  bill_length_mm: {parents: [species]}    # a numeric column gets supervised bins
  bill_depth_mm: {parents: [species]}
  flipper_length_mm: {parents: [species]}
  body_mass_g: {parents: [species], kind: binned, cuts: [3500, 4000, 4750]}    # or your own
