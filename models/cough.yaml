# A small diagnosis network with noisy-OR findings. Its numbers are invented, and are no medical advice.
#
# A patient may have several of the diseases. Each finding lists what each disease does by itself,
# and the leak stands for all other causes. The cough takes 7 rows, where a full table has 48.
#
#   bnclass query models/cough.yaml pneumonia --given cough=severe --given fever=yes --given sneezing=no
format: 2
name: cough
target: pneumonia
nodes:
  smoker: {states: [no, light, heavy], table: [0.75, 0.15, 0.1]}
  cold: {states: [no, yes], table: [0.85, 0.15], label: Common cold}
  flu: {states: [no, yes], table: [0.95, 0.05], label: Influenza}
  asthma: {states: [no, yes], table: [0.92, 0.08], label: Asthma}
  pneumonia:
    label: Pneumonia
    parents: [flu, smoker]
    states: [no, yes]
    leak: [0.995, 0.005]
    causes:
      flu: {yes: [0.95, 0.05]}
      smoker: {light: [0.997, 0.003], heavy: [0.99, 0.01]}

  cough:    # three ordered states make this a noisy-MAX
    parents: [cold, flu, pneumonia, asthma, smoker]
    states: [none, mild, severe]
    leak: [0.95, 0.045, 0.005]
    causes:
      cold: {yes: [0.45, 0.5, 0.05]}
      flu: {yes: [0.2, 0.5, 0.3]}
      pneumonia: {yes: [0.1, 0.25, 0.65]}
      asthma: {yes: [0.6, 0.3, 0.1]}
      smoker: {light: [0.85, 0.14, 0.01], heavy: [0.55, 0.35, 0.1]}
  fever:
    parents: [cold, flu, pneumonia]
    states: [no, yes]
    leak: [0.98, 0.02]
    causes: {cold: {yes: [0.9, 0.1]}, flu: {yes: [0.15, 0.85]}, pneumonia: {yes: [0.2, 0.8]}}
  sneezing:
    parents: [cold, flu]
    states: [no, yes]
    leak: [0.92, 0.08]
    causes: {cold: {yes: [0.25, 0.75]}, flu: {yes: [0.75, 0.25]}}
  breathless:
    label: Short of breath
    parents: [pneumonia, asthma, smoker]
    states: [no, yes]
    leak: [0.98, 0.02]
    causes:
      pneumonia: {yes: [0.35, 0.65]}
      asthma: {yes: [0.6, 0.4]}
      smoker: {light: [0.97, 0.03], heavy: [0.85, 0.15]}
