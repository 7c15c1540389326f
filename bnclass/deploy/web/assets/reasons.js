// ---- Why, and what to ask next
//
// These are generators that yield after each run of the model, so that the page can stay responsive.

const LEAST_LOG = Math.log(1e-15);
const slotsOfInput = PROGRAM.inputs.map(() => []);
PROGRAM.readings.forEach(({ input }, slot) => slotsOfInput[input].push(slot));

const copyOf = (row) => ({ codes: row.codes.slice(), values: row.values.slice(), words: row.words });

/** The inputs that tell the model something. An informative absence is among them. */
const findingsIn = (row) => [...PROGRAM.inputs.keys()].filter((input) =>
  slotsOfInput[input].some((slot) => row.codes[slot] >= (PROGRAM.inputs[input].absenceCounts ? UNKNOWN : 0)));

/** The log odds of a class against the rest, given the row without the `withheld` inputs. */
function logOdds(row, label, withheld) {
  const part = copyOf(row);
  for (const input of withheld) for (const slot of slotsOfInput[input]) part.codes[slot] = WITHHELD;
  const logs = MODEL.logPosterior(part);
  const others = logSumExp(logs.filter((_, c) => c !== label));
  return Math.max(logs[label], LEAST_LOG) - Math.max(others, LEAST_LOG);
}

/** Return each finding's Shapley value in the log odds, within about `budget` runs of the model. */
function* contributions(row, label, budget) {
  const findings = findingsIn(row);
  const isExact = 2 ** findings.length <= budget;
  const worth = (withheld) => logOdds(row, label, withheld.map((place) => findings[place]));
  const values = yield* (isExact ? overAllSets : overSomeOrders)(findings.length, worth, budget);
  return { isExact, values: findings.map((input, place) => ({ input, value: values[place] })) };
}

function* overAllSets(n, worth) {
  const values = new Array(n).fill(0), places = [...values.keys()];
  const weights = [1 / n]; // By how many other findings are there already.
  for (let size = 1; size < n; size++) weights.push((weights[size - 1] * size) / (n - size));
  for (let set = 0; set < 2 ** n; set++) {
    const withheld = places.filter((place) => !(set & (1 << place)));
    const value = worth(withheld), size = n - withheld.length;
    for (const place of places) values[place] += value * (set & (1 << place) ? weights[size - 1] : -weights[size]);
    yield;
  }
  return values;
}

/** Each order comes with its reverse. The seed is fixed, so the same entries give the same bars. */
function* overSomeOrders(n, worth, budget) {
  const values = new Array(n).fill(0), order = [...values.keys()];
  const nOrders = 2 * Math.max(Math.floor(budget / (2 * n)), 2), withAll = worth([]);
  let seed = 1;
  for (let number = 0; number < nOrders; number++) {
    if (number % 2) order.reverse();
    else for (let i = n - 1; i > 0; i--) {
      const j = (seed = (48271 * seed) % 2147483647) % (i + 1);
      [order[i], order[j]] = [order[j], order[i]];
    }
    for (let count = 1, before = withAll; count <= n; count++) {
      const after = worth(order.slice(0, count));
      values[order[count - 1]] += (before - after) / nOrders;
      before = after;
      yield;
    }
  }
  return values;
}

const entropy = (shares) => -shares.reduce((sum, p) => sum + (p > 0 ? p * Math.log2(p) : 0), 0);

/** Return (decision): its expected cost, beyond any `floors` (class). */
const expectedCosts = (shares, floors = []) =>
  DECISIONS.map((decision) => classes.reduce((sum, truth, c) => sum + shares[c] * (rule.costs[truth][decision] - (floors[c] ?? 0)), 0));

/** Return the expected cost of the best decision, beyond that of knowing the class. */
function regretOf(shares) {
  const floors = classes.map((truth) => Math.min(...Object.values(rule.costs[truth])));
  return Math.min(...expectedCosts(shares, floors));
}

/** What an answer can lessen: that regret, or else the entropy in bits. */
const lossOf = PAGE.weighsCosts ? regretOf : entropy, ROUNDING_OF_LOSS = 1e-8;

/** Return by how much each missing input is expected to lessen that loss, as far as time allows. */
function* valuesOfInformation(row, questions, deadline) {
  const found = [];
  for (const { slot, answers, widths, networks, cost } of questions) {
    const isUnnamed = row.codes[slot] === WITHHELD && PROGRAM.inputs[PROGRAM.readings[slot].input].needsKey;
    if (row.codes[slot] !== MISSING && !isUnnamed) continue;
    const logs = [], posteriors = [];
    for (const [place, answer] of answers.entries()) {
      if (performance.now() > deadline) return { found, isWhole: false };
      const asked = { ...copyOf(row), supposed: slot, before: row.codes[slot] };
      asked.codes[slot] = PROGRAM.readings[slot].states ? answer : 0;
      asked.values[slot] = answer;
      posteriors.push(MODEL.logPosterior(asked).map(Math.exp));
      logs.push(Math.log(widths[place]) + (networks.length ? MODEL.logEvidence(networks) : 0));
      yield;
    }
    const chances = normalise(logs, logs.map(() => 0)).map(Math.exp);
    const mean = (of) => chances.reduce((sum, chance, place) => sum + chance * of(posteriors[place]), 0);
    const before = lossOf(PROGRAM.classes.map((_, c) => mean((posterior) => posterior[c])));
    const gain = before - mean(lossOf);
    found.push({ input: PROGRAM.readings[slot].input, gain: gain > ROUNDING_OF_LOSS * before ? gain : 0, cost });
  }
  return { found, isWhole: true };
}

/** Whether the row has probability 0, so that it gets the prior. */
function isImpossible(row) {
  MODEL.logPosterior(row);
  return MODEL.wasImpossible();
}
