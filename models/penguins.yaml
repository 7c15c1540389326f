# A hybrid network for datasets/penguins.csv.
#
# Within a species, a heavier bird has longer flippers and a larger bill, and males are larger than
# females. Gaussian naive Bayes counts size four times over. Here each length is a regression on
# body mass, so a bill counts for how long it is for a bird of that weight and sex.
#
#   bnclass fit models/penguins.yaml datasets/penguins.csv -o penguins.bnc
format: 2
name: penguins
target: species
nodes:
  species:
  sex:
  body_mass_g: {kind: gaussian, parents: [species, sex], label: Body mass, unit: g}
  flipper_length_mm: {kind: gaussian, parents: [species, sex, body_mass_g], label: Flipper length, unit: mm}
  bill_length_mm: {kind: gaussian, parents: [species, sex, body_mass_g], label: Bill length, unit: mm}
  bill_depth_mm: {kind: gaussian, parents: [species, sex, body_mass_g], label: Bill depth, unit: mm}
