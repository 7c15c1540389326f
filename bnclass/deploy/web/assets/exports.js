// ---- What the module offers

const MODEL = compileModel(PROGRAM);
const ROW = newRow(PROGRAM);
const DECISIONS = PROGRAM.action ? PROGRAM.actions : PROGRAM.classes;

/** The name of what is predicted, and its classes as text. */
export const target = PROGRAM.target;
export const classes = [...PROGRAM.classes];

/** Each input's `name` and `type`, and any `states`, `label`, `unit`, `range`, and date's `order` and `zone`. */
export const inputs = PROGRAM.inputs.map((input) => ({ ...input }));

/** How it decides: any `threshold` for the class `positive`, any `costs[truth][decision]`, and any `actions`. */
export const rule = JSON.parse(PROGRAM.rule);

// A plain object lists keys such as "1" first, in rising order, which may not be that of the classes.
const IS_REORDERED = Object.keys(Object.fromEntries(classes.map((label) => [label]))).some((key, c) => key !== classes[c]);
const IN_ORDER = { ownKeys: (object) => [...new Set([...PROGRAM.classes.filter((label) => Object.hasOwn(object, label)), ...Reflect.ownKeys(object)])] };

/** Return an object from each class to its probability, in the order of `classes`, given a record. */
export function predictProba(record) {
  const logs = MODEL.logPosterior(MODEL.read(record, ROW));
  const answer = Object.fromEntries(logs.map((log, c) => [PROGRAM.classes[c], Math.exp(log)]));
  return IS_REORDERED ? new Proxy(answer, IN_ORDER) : answer;
}

/** Return the class that `rule` decides for, or else the most probable. A tie goes to the first. */
export function predict(record) {
  const logs = MODEL.logPosterior(MODEL.read(record, ROW));
  return PROGRAM.classes[MODEL.choose(logs.map(Math.exp))];
}

/** Return the action of least expected cost. If `rule` has no `actions`, this is `predict`. */
export function decide(record) {
  const logs = MODEL.logPosterior(MODEL.read(record, ROW));
  return DECISIONS[MODEL.act(logs.map(Math.exp))];
}
