// ---- Gaussian densities, up to a constant

/** Take out the greatest logarithm. That of a far outlier would swamp the other factors' digits. */
function shifted(logs, network) {
  const top = greatest(logs);
  for (let s = 0; s < logs.length; s++) logs[s] = logs[s] > -Infinity ? logs[s] - top : -Infinity;
  if (top > -Infinity) network.shift += top;
  return logs;
}

function compileNormals(step, result, network) {
  const slots = integers(step.values), means = floats(step.means), sds = floats(step.sds);
  const logSds = logsOf(sds);
  return ({ values }) => {
    result.fill(0);
    for (let i = 0; i < slots.length; i++) {
      if (Number.isNaN(values[slots[i]])) continue;
      for (let s = 0, at = i * result.length; s < result.length; s++, at++) {
        const z = (values[slots[i]] - means[at]) / sds[at];
        result[s] -= 0.5 * z * z + logSds[at];
      }
    }
    return shifted(result, network);
  };
}

/** In each setting, W (values - means) is standard normal, for a lower triangular matrix W. */
function compileLinkedNormals({ values: slots, means, rows, columns, entries }, result, network) {
  const n = slots.length;
  const settings = Array.from(result, (_, s) => {
    const byColumn = new Float64Array(n * n);
    rows.forEach((row, e) => (byColumn[columns[e] * n + row] = entries[s * rows.length + e]));
    const logPeaks = new Float64Array(n + 1); // By how many of the nodes count.
    for (let j = 0; j < n; j++) logPeaks[j + 1] = logPeaks[j] + Math.log(byColumn[j * n + j]);
    return { byColumn, logPeaks, means: floats(means.slice(s * n, (s + 1) * n)) };
  });
  const given = new Float64Array(n), vectors = new Float64Array(n * (n + 1));
  return ({ values }) => {
    let end = 0; // The nodes after the last that has a value integrate to 1.
    for (let j = 0; j < n; j++) {
      given[j] = slots[j] < 0 ? NaN : values[slots[j]];
      if (!Number.isNaN(given[j])) end = j + 1;
    }
    const gaps = [];
    for (let j = 0; j < end; j++) if (Number.isNaN(given[j])) gaps.push(j);
    for (let s = 0; s < result.length; s++) result[s] = integrated(settings[s], given, gaps, end, vectors);
    return shifted(result, network);
  };
}

/** Integrate each missing value out, by projecting its column of W out of the other vectors. */
function integrated({ byColumn, logPeaks, means }, given, gaps, end, vectors) {
  // The vectors are the residuals, and then the missing nodes' columns.
  const n = given.length;
  for (let i = 0; i < end; i++) vectors[i] = 0;
  for (let j = 0, next = n; j < end; j++) {
    const distance = given[j] - means[j];
    if (Number.isNaN(distance)) {
      for (let i = j; i < end; i++) vectors[next + i] = byColumn[j * n + i];
      next += n;
    } else {
      for (let i = j; i < end; i++) vectors[i] += distance * byColumn[j * n + i];
    }
  }
  let logs = logPeaks[end];
  for (let last = gaps.length; last > 0; last--) {
    const from = gaps[last - 1], square = dot(vectors, last * n, last * n, from, end);
    logs -= 0.5 * Math.log(square);
    for (let other = 0; other < last; other++) {
      const share = dot(vectors, other * n, last * n, from, end) / square;
      for (let i = from; i < end; i++) vectors[other * n + i] -= share * vectors[last * n + i];
    }
  }
  return logs - 0.5 * dot(vectors, 0, 0, 0, end);
}

function dot(vectors, one, other, from, end) {
  let sum = 0;
  for (let i = from; i < end; i++) sum += vectors[one + i] * vectors[other + i];
  return sum;
}
