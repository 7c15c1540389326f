// ---- Every node's posterior, by a backward pass
//
// The *flow* through an entry of a factor is the posterior probability of its setting.

function compileBackward({ scope, left, right }, place, network, flows) {
  const { steps, factors } = network;
  const scopes = [steps[left].scope, steps[right].scope, scope];
  const kept = new Settings(scope, scopes, network);
  const summed = new Settings([...new Set(scopes.flat())].filter((v) => !scope.includes(v)), scopes, network);
  return () => {
    const a = factors[left], b = factors[right], toA = flows[left], toB = flows[right];
    const outer = kept.places, inner = summed.places, nKept = kept.list(), nTerms = summed.list();
    for (let i = 0; i < 3 * nKept; i += 3) {
      const flow = flows[place][outer[i + 2]], total = factors[place][outer[i + 2]];
      for (let t = 0; flow && t < 3 * nTerms; t += 3) {
        const inA = outer[i] + inner[t], inB = outer[i + 1] + inner[t + 1];
        const share = flow * Math.exp(a[inA] + b[inB] - total);
        toA[inA] += share;
        toB[inB] += share;
      }
    }
  };
}

/** Return a function from a row's values and a setting to [mean, variance] for each of a step's Gaussian nodes. */
function compileComponents(step) {
  const n = step.values.length, places = [...new Array(n).keys()];
  if (step.step === "Normals") {
    const at = (node, setting) => node * (step.means.length / n) + setting;
    return (_, setting) => places.map((node) => [step.means[at(node, setting)], step.sds[at(node, setting)] ** 2]);
  }
  const posteriorOf = compilePosterior({ linked: step, linkedWeights: diagonal(n, 1).flat() }, n);
  return (values, setting) => {
    const { means, covariance } = posteriorOf(values, setting);
    return places.map((node) => [step.means[setting * n + node] + means[node], covariance[node][node]]);
  };
}

/** Return the mean and sd of a mixture, from each component's [weight, mean, variance]. */
function momentsOf(components, isLogged) {
  const inUnits = components.map(([weight, mean, variance]) =>
    (isLogged ? [weight, Math.exp(mean + variance / 2), Math.expm1(variance) * Math.exp(2 * mean + variance)] : [weight, mean, variance]));
  const mean = inUnits.reduce((sum, [weight, own]) => sum + weight * own, 0);
  return { mean, sd: Math.sqrt(inUnits.reduce((sum, [weight, own, variance]) => sum + weight * (variance + (own - mean) ** 2), 0)) };
}

/** Return a function from a row to a list by slot, of probabilities or moments; or to null if the row is impossible. */
function compileMarginals({ operations: [operation], readings }) {
  const network = compileNetwork(operation), { steps, sizes } = operation;
  const flows = steps.map(({ scope }) => new Float64Array(countSettings(scope, sizes)));
  const passes = steps.flatMap((step, place) => (step.step === "Product" ? [compileBackward(step, place, network, flows)] : [])).reverse();
  const components = steps.map((step) => step.step.endsWith("Normals") && compileComponents(step));
  return (row) => {
    derive(PROGRAM, row);
    if (!(network.run(row).logs[0] > -Infinity)) return null;
    for (const each of flows) each.fill(0);
    flows.at(-1)[0] = 1;
    for (const pass of passes) pass();
    const found = readings.map(({ states }) => (states?.length === 1 ? [1] : undefined));
    steps.forEach((step, place) => {
      if (step.step === "Evidence") found[step.code] = Array.from(flows[place]);
      if (!components[place]) return;
      const likely = [...flows[place].entries()].filter(([, weight]) => weight > 0);
      const bySetting = likely.map(([setting]) => components[place](row.values, setting));
      step.values.forEach((slot, node) => {
        found[slot] = momentsOf(likely.map(([, weight], k) => [weight, ...bySetting[k][node]]), readings[slot].isLogged);
      });
    });
    return found;
  };
}
