format: 2
target: status
nodes:
  status: {states: [well, ill], table: [0.9, 0.1]}
  tsh:
    parents: [status]
    transform: log
    label: Thyrotropin
    unit: mU/L
    table: {well: {mean: 0.3, sd: 0.6}, ill: {mean: 2.5, sd: 1}}
  severity:
    kind: gaussian
    hidden: true
    parents: [status]
    table: {well: {mean: 0, sd: 1}, ill: {intercept: 1, sd: 1}}
  tt4: {kind: gaussian, parents: [status], table: {well: {mean: 110, sd: 25}, ill: {mean: 60, sd: 30}}}
  fti:
    kind: gaussian
    parents: [tt4, status, severity]
    table:
      well: {intercept: 5, slopes: {severity: 0.5, tt4: 1.0}, sd: 10}
      ill: {intercept: 2, slopes: {tt4: 0.9, severity: -1}, sd: 12}
  income: {parents: [status], states: [low, high], missing: informative, table: [[0.4, 0.6], [0.5, 0.5]]}
  missing(income): {parents: [status], states: [no, yes], table: [[0.9, 0.1], [0.5, 0.5]]}
  flu: {states: [no, yes], table: [0.95, 0.05]}
  tired:
    kind: noisy-or
    parents: [status, flu]
    states: [no, yes]
    leak: [0.9, 0.1]
    causes: {flu: {yes: {no: 0.2, yes: 0.8}}, status: {ill: [0.3, 0.7]}}
