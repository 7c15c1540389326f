// ---- From the members' answers to the model's

/** Return a function from a row's codes to the sum of the trees' log P(class | row) / P(class). */
function compileTrees({ codes: slots, trees }, logPrior) {
  const nClasses = logPrior.length, roots = integers(trees.roots), toLeft = integers(trees.toLeft);
  const [lows, highs, shares] = [integers(trees.lows), integers(trees.highs), floats(trees.shares)];
  const sources = integers(trees.features).map((feature) => slots[feature]);
  const counts = [0, 0];
  const numbers = toLeft.map((step) => counts[step ? 1 : 0]++); // Among the leaves, or the splits.
  const ratios = floats(trees.leaves).map(Math.exp);
  for (let leaf = 0; leaf < ratios.length; leaf += nClasses) {
    const total = logPrior.reduce((sum, log, c) => sum + Math.exp(log) * ratios[leaf + c], 0);
    for (let c = 0; c < nClasses; c++) ratios[leaf + c] /= total;
  }
  const sums = new Float64Array(nClasses), logs = new Float64Array(nClasses);

  /** A row that lacks a split's feature takes both branches, in the training rows' shares. */
  function descend(codes, node, weight) {
    while (toLeft[node]) {
      const split = numbers[node], code = codes[sources[split]];
      node += toLeft[node];
      if (code < 0) {
        descend(codes, node + 1, weight * (1 - shares[split]));
        weight *= shares[split];
      } else if (code < lows[split] || code > highs[split]) node++;
    }
    for (let c = 0; c < nClasses; c++) sums[c] += weight * ratios[numbers[node] * nClasses + c];
  }

  return (codes) => {
    logs.fill(0);
    for (const root of roots) {
      for (let c = 0; c < nClasses; c++) sums[c] = 0;
      descend(codes, root, 1);
      for (let c = 0; c < nClasses; c++) logs[c] += Math.log(sums[c]);
    }
    return logs;
  };
}

function exponentsAt({ shares, exponents }, missing) {
  const upper = Math.min(Math.max(binOf(shares, missing), 1), shares.length - 1);
  if (!upper) return exponents[0];
  const part = (missing - shares[upper - 1]) / (shares[upper] - shares[upper - 1]);
  const clipped = Math.min(Math.max(part, 0), 1);
  return exponents[upper - 1].map((low, member) => low + clipped * (exponents[upper][member] - low));
}

/** A pool multiplies the prior by each member's evidence, raised to that member's exponent. */
function compilePool({ pooling, codes: slots, importance, mixtures, forest, maxNatsAgainst }, networks) {
  const { logPrior } = pooling;
  const members = [...networks, ...mixtures.map(compileNetwork)].map(({ run }) => (row) => run(row).logs);
  if (forest) {
    const logRatios = compileTrees(forest, logPrior);
    members.push((row, missing) =>
      logRatios(row.codes).map((log, c) => (log - missing * forest.ofNothing[c]) / forest.nFolds + logPrior[c]));
  }
  return (row, result) => {
    const missing = slots.reduce((sum, slot, i) => sum + (row.codes[slot] < 0 ? importance[i] : 0), 0);
    result.set(logPrior);
    exponentsAt(pooling, missing).forEach((exponent, member) => {
      if (!exponent) return;
      normalise(floats(members[member](row, missing)), logPrior).forEach((log, c) => {
        result[c] += exponent * Math.max(log - logPrior[c], -maxNatsAgainst);
      });
    });
  };
}

/** Without a pool, the joint probability is the weighted sum of the networks'. */
function compileSum(networks, weights) {
  if (networks.length === 1) return (row, result) => result.set(networks[0].run(row).logs);
  const logWeights = logsOf(weights), terms = new Float64Array(networks.length);
  return (row, result) => {
    const answers = networks.map(({ run }) => run(row));
    for (let c = 0; c < result.length; c++) {
      answers.forEach(({ logs, shift }, k) => (terms[k] = logs[c] + shift + logWeights[k]));
      result[c] = logSumExp(terms);
    }
  };
}

/** `logPosterior` returns log P(class | row) in the order of the classes. */
function compileModel(program) {
  const networks = program.networks.map(compileNetwork);
  const combine = program.pool ? compilePool(program.pool, networks) : compileSum(networks, program.weights);
  const logs = new Float64Array(program.classes.length), states = Array.from(program.stateOfClass);
  function logPosterior(row) {
    derive(program, row);
    combine(row, logs);
    normalise(logs, program.logPrior); // An impossible row gets the prior.
    return states.map((state) => logs[state]);
  }
  return { networks, logPosterior, read: recordReader(program) };
}
