// ---- A program's operations
//
// Each compiler returns a function from a row to a vector. `valueOf(place)` gives the vector of an
// earlier operation, which runs only if it is asked for, and at most once for each row.

function compileElimination(operation) {
  const network = compileNetwork(operation), result = [];
  const run = (row) => {
    const { logs, shift } = network.run(row);
    if (operation.mayRescale) return logs;
    for (let i = 0; i < logs.length; i++) result[i] = logs[i] + shift;
    return result;
  };
  return Object.assign(run, { network });
}

function compileMissingWeight({ codes: slots, weights }) {
  const result = [0];
  return ({ codes }) => {
    result[0] = 0;
    for (let i = 0; i < slots.length; i++) if (codes[slots[i]] < 0) result[0] += weights[i];
    return result;
  };
}

function compileInterpolation({ operand, knots, values }, valueOf) {
  const width = values.length / knots.length, result = [];
  return () => {
    const x = valueOf(operand)[0], next = binOf(knots, x);
    const low = Math.max(next - 1, 0), high = Math.min(next, knots.length - 1);
    const part = high > low ? (x - knots[low]) / (knots[high] - knots[low]) : 0;
    for (let i = 0; i < width; i++) result[i] = (1 - part) * values[low * width + i] + part * values[high * width + i];
    return result;
  };
}

const FUNCTIONS = {
  add: (a, b) => a + b,
  multiply: (a, b) => a * b,
  maximum: (a, b) => Math.max(a, b),
  log_add_exp: (a, b) => (a === b ? a + Math.LN2 : Math.max(a, b) + Math.log1p(Math.exp(-Math.abs(a - b)))),
};

function compileElementwise({ function: name, operands }, valueOf) {
  const apply = FUNCTIONS[name], result = [];
  return () => {
    let left = valueOf(operands[0]);
    for (let k = 1; k < operands.length; k++) {
      const right = valueOf(operands[k]), first = left[0], nLeft = left.length, nRight = right.length;
      for (let i = 0; i < nLeft || i < nRight; i++) result[i] = apply(nLeft > 1 ? left[i] : first, right[nRight > 1 ? i : 0]);
      left = result;
    }
    return left;
  };
}

function compileWeightedTotal({ weights, operands }, valueOf) {
  const result = [0];
  return () => {
    const factors = valueOf(weights);
    result.fill(0);
    for (let k = 0; k < operands.length; k++) {
      if (!factors[k]) continue;
      const term = valueOf(operands[k]);
      for (let i = 0; i < term.length; i++) result[i] = (result[i] ?? 0) + factors[k] * term[i];
    }
    return result;
  };
}

function compileNormalisation({ operand, fallback }, valueOf) {
  const result = new Float64Array(fallback.length);
  return () => {
    result.set(valueOf(operand));
    return normalise(result, fallback);
  };
}

const OPERATIONS = {
  Elimination: compileElimination,
  TreeSum: compileTrees,
  Constant: ({ values }) => () => values,
  MissingWeight: compileMissingWeight,
  Interpolation: compileInterpolation,
  Elementwise: compileElementwise,
  WeightedTotal: compileWeightedTotal,
  Normalisation: compileNormalisation,
};

/** Return a function from the classes' probabilities to the position of the one that is decided for. */
function compileDecision({ gains, positive, cutoff }, names) {
  return (probabilities) => {
    if (positive !== undefined && probabilities[positive] >= cutoff) return positive;
    const n = names.length;
    const gainOf = (d) => (gains.length === n ? probabilities[d] * gains[d] : probabilities.reduce((sum, p, c) => sum + p * gains[c * n + d], 0));
    const expected = names.map((_, d) => (d === positive ? -Infinity : gainOf(d)));
    return expected.indexOf(greatest(expected));
  };
}

function compileModel(program) {
  const runs = program.operations.map((operation) => OPERATIONS[operation.operation](operation, valueOf));
  const vectors = runs.map(() => null), ranFor = runs.map(() => 0), last = runs.length - 1;
  const logs = new Float64Array(program.classes.length), states = Array.from(program.stateOfClass);
  let row, nRows = 0;

  function valueOf(place) {
    if (ranFor[place] !== nRows) vectors[place] = runs[place](row);
    ranFor[place] = nRows;
    return vectors[place];
  }

  /** Return log P(class | row) in the order of the classes. An impossible row gets the prior. */
  function logPosterior(next) {
    derive(program, next);
    row = next;
    nRows++;
    logs.set(valueOf(last));
    normalise(logs, program.logPrior);
    return states.map((state) => logs[state]);
  }

  /** Return log P(the last row), up to a constant, from some of the networks. */
  function logEvidence(networks) {
    return logSumExp(networks.map((k) => {
      valueOf(program.networks[k]);
      const { logs, shift } = runs[program.networks[k]].network;
      return Math.log(program.weights[k]) + logSumExp(logs) + shift;
    }));
  }

  const wasImpossible = () => greatest(valueOf(program.joint)) === -Infinity;
  const choose = compileDecision(program.decision, program.classes);
  const act = program.action ? compileDecision(program.action, program.actions) : choose;
  return { logPosterior, logEvidence, wasImpossible, choose, act, read: recordReader(program) };
}
