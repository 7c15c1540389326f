// ---- From a record to a row of codes and values

const MISSING = -1;
const UNKNOWN = -2; // A value that is none of the states. It counts as missing.
const WITHHELD = -3; // Not even whether there is a value is known.

const NUMBER = /^([+-]?)(?=\.?\d)(\d*)\.?(\d*)(?:e([+-]?\d{1,4}))?$/i;
const OTHER_SPELLING = new Map([["false", "#0"], ["#0", "false"], ["true", "#1e0"], ["#1e0", "true"]]);

const isBlank = (value) =>
  value == null || Number.isNaN(value) || (typeof value === "string" && value.trim() === "");

/** Return what all spellings of a value share. A number keeps all its digits, as long codes need. */
function canonical(text) {
  const number = NUMBER.exec((text = text.trim()));
  if (number) {
    const [, sign, whole, fraction, exponent = "0"] = number;
    const digits = (whole + fraction).replace(/^0+/, "");
    let length = digits.length;
    while (digits[length - 1] === "0") length--;
    const power = Number(exponent) - fraction.length + digits.length - length;
    return length ? `#${sign === "-" ? "-" : ""}${digits.slice(0, length)}e${power}` : "#0";
  }
  if (text.length > 2 && text[0] === "'" && text.at(-1) === "'") text = text.slice(1, -1);
  return /^(true|false)$/i.test(text) ? text.toLowerCase() : `"${text.normalize("NFC")}`;
}

/** Match by exact text first, and then by canonical value if just one state has it. */
function stateMatcher(states) {
  const byText = new Map(states.map((state, code) => [state, code]));
  const byValue = new Map();
  states.map(canonical).forEach((key, code) => byValue.set(key, byValue.has(key) ? UNKNOWN : code));
  return (value) => {
    const text = typeof value === "boolean" ? (value ? "True" : "False") : String(value);
    if (byText.has(text)) return byText.get(text);
    const key = canonical(text);
    return byValue.get(key) ?? byValue.get(OTHER_SPELLING.get(key)) ?? UNKNOWN;
  };
}

function numberIn(value) {
  if (typeof value === "number") return value;
  const text = String(value).trim().toLowerCase();
  return NUMBER.test(text) ? Number(text) : text === "true" ? 1 : text === "false" ? 0 : NaN;
}

/** A number on a cut goes to the upper bin. */
function binOf(cuts, number) {
  let low = 0;
  for (let high = cuts.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (cuts[middle] <= number) low = middle + 1;
    else high = middle;
  }
  return low;
}

const DATE = /^(\d+)[-/.](\d\d?)[-/.](\d+)(?:[T ](\d\d?):([0-5]\d)(?::([0-5]\d)(?:\.\d+)?)? ?(?:Z|UTC|GMT)?(?:[+-][\d:]+)?)?$/;

/** Return the trend, month, weekday and hour, by the time on the clock; or null if it is no date. */
function dateParts(text, order) {
  const [, first, second, third, ...clock] = DATE.exec(text.trim()) ?? [];
  const byOrder = { dmy: [third, second, first], mdy: [third, first, second] }[order];
  const [year, month, day] = (first?.length === 4 ? [first, second, third] : byOrder ?? []).map(Number);
  const [hour, minute, seconds] = clock.map((field) => Number(field ?? 0));
  const time = new Date(Date.UTC(year, month - 1, day, hour, minute, seconds));
  const exists = time.getUTCFullYear() === year && time.getUTCMonth() === month - 1 && time.getUTCDate() === day;
  return exists ? [time / 86400000, month, time.getUTCDay() || 7, hour] : null;
}

/** A `Date` is refused, since its day and hour depend on the time zone that one has in mind. */
function partOfDate(value, { datePart, dateOrder }, name) {
  const parts = dateParts(String(value), dateOrder);
  if (!parts) throw new RangeError(`${name} needs text such as "2024-03-01 14:30"; got ${value}`);
  return parts[datePart];
}

/** Split into words of two letters or more. A script without spaces gives characters and pairs. */
function splitWords(text, wholeWords) {
  text = text.toLowerCase();
  if (!wholeWords) return text.match(/[\p{L}\p{N}_]{2,}/gu) ?? [];
  const script = String.raw`[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\uff66-\uff9f\u3400-\u9fff\uf900-\ufaff\u{20000}-\u{323af}]`;
  const mark = String.raw`(?![\ufe00-\ufe0f\u{20000}-\u{10ffff}])[\p{Mn}\p{Mc}]`;
  const letter = String.raw`(?!${script})[\p{L}\p{N}_]`;
  const character = String.raw`(?=${script})[\p{L}\p{N}_](?:${mark})*`;
  const wordOrRun = new RegExp(`(${letter}(?:${letter}|${mark})+)|(?:${character})+`, "gu");
  return [...text.matchAll(wordOrRun)].flatMap(([run, word]) => {
    if (word) return [word];
    const singles = run.match(new RegExp(character, "gu"));
    return [...singles, ...singles.slice(1).map((next, i) => singles[i] + next)];
  });
}

/** Return a function that puts a value that is not blank into a slot of a row, and returns its code. */
function reader({ states, cuts, isLogged, wholeWords }, type) {
  if (type === "words") {
    const places = new Map(states.map((word, place) => [word, place]));
    return (value, row, slot) => {
      row.words[slot] = splitWords(String(value), wholeWords).flatMap((word) => places.get(word) ?? []);
      return 0;
    };
  }
  if (!states) {
    return (value, row, slot) => {
      row.values[slot] = isLogged ? Math.log(numberIn(value)) : numberIn(value);
      return Number.isFinite(row.values[slot]) ? 0 : UNKNOWN;
    };
  }
  const match = stateMatcher(states);
  if (!cuts) return match;
  return (value) => (Number.isNaN(numberIn(value)) ? match(value) : binOf(cuts, numberIn(value)));
}

const warned = new Set();
function warnOnce(key, message) {
  if (!warned.has(key)) console.warn(`warning: ${message}`);
  warned.add(key);
}

/** Return a function from a record to each input's value. A key may differ in letter case. */
function keyMatcher(inputs) {
  const folded = (name) => name.normalize("NFC").trim().toLowerCase();
  const exact = new Map(inputs.map(({ name }, place) => [name, place]));
  const loose = new Map();
  inputs.forEach(({ name }, place) => loose.set(folded(name), loose.has(folded(name)) ? -1 : place));
  return (record) => {
    if (Object.prototype.toString.call(record) !== "[object Object]") {
      throw new TypeError("expected one record, as an object with a value for each input's name");
    }
    const values = new Array(inputs.length);
    let stray;
    for (const key of Object.keys(record)) {
      const place = exact.get(key) ?? loose.get(folded(key)) ?? -1;
      if (place < 0) stray = key;
      else if (exact.has(key) || !(place in values)) values[place] = record[key];
    }
    if (stray !== undefined && inputs.some((_, place) => !(place in values))) {
      warnOnce(-1, `the key "${stray}" is no input, and some inputs have no key; is it misspelt?`);
    }
    return values;
  };
}

/** Return a function that reads a record into a row. */
function recordReader({ inputs, readings }) {
  const valuesOf = keyMatcher(inputs);
  const readers = readings.map((reading) => reader(reading, inputs[reading.input].type));
  return (record, row) => {
    const values = valuesOf(record);
    for (let slot = 0; slot < readings.length; slot++) {
      const { input, datePart } = readings[slot];
      let value = values[input];
      row.codes[slot] = MISSING;
      if (isBlank(value)) continue;
      if (datePart !== undefined) value = partOfDate(value, readings[slot], inputs[input].name);
      row.codes[slot] = readers[slot](value, row, slot);
      if (row.codes[slot] === UNKNOWN) {
        warnOnce(input, `${inputs[input].name} cannot be "${value}", so that counts as missing`);
      }
    }
    return row;
  };
}

function newRow({ readings, recodings, scores }) {
  const codes = new Int32Array(readings.length + recodings.length);
  return { codes, values: new Float64Array(readings.length + scores.length), words: [] };
}

/** Fill the slots that follow the readings'. A reading with no code has no value either. */
function derive({ readings, recodings, scores }, { codes, values }) {
  const first = readings.length;
  for (let slot = 0; slot < first; slot++) if (codes[slot] < 0) values[slot] = NaN;
  for (let i = 0; i < recodings.length; i++) {
    codes[first + i] = recodings[i].table[codes[recodings[i].source] - UNKNOWN] ?? MISSING;
  }
  for (let i = 0; i < scores.length; i++) {
    values[first + i] = scores[i].table[codes[scores[i].source] - UNKNOWN] ?? NaN;
  }
}
