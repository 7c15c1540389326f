// ---- What the module offers

const MODEL = compileModel(PROGRAM);
const ROW = newRow(PROGRAM);

/** The name of what is predicted, and its classes as text. */
export const target = PROGRAM.target;
export const classes = [...PROGRAM.classes];

/** Each input's `name` and `type`, and any `states`, `label`, `unit` and training `range`. */
export const inputs = PROGRAM.inputs.map((input) => ({ ...input }));

/** Return an object from each class to its probability, given a record. */
export function predictProba(record) {
  const logs = MODEL.logPosterior(MODEL.read(record, ROW));
  return Object.fromEntries(logs.map((log, c) => [PROGRAM.classes[c], Math.exp(log)]));
}

/** Return the most probable class. A tie goes to the first. */
export function predict(record) {
  const logs = MODEL.logPosterior(MODEL.read(record, ROW));
  return PROGRAM.classes[logs.indexOf(greatest(logs))];
}
