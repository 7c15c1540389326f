// ---- Numbers and dates, as people type them

const DAYS_AHEAD = 366;
const NOT_A_NUMBER = "This is not a number. Write only its digits, as in 1200 or 0.5.";
const withUnit = (text, { unit }) => (unit ? `${text}\u00a0${unit}` : text);
const shortened = (number) => String(Number(number.toPrecision(6)));

/** Drop the marks that can only set off thousands, as in 1 200, 1,200.50 and 1.200.000. */
function withoutThousands(text) {
  const [, whole, mark, fraction = ""] = /^([+-]?[1-9]\d{0,2}([\s'\u2019.,])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d*)?$/.exec(text) ?? [];
  const mayBeDecimal = !whole || (".,".includes(mark) && !fraction && whole.split(mark).length === 2);
  return mayBeDecimal ? text : whole.replaceAll(mark, "") + fraction;
}

/** Read a number with a decimal point or comma. Return a `value`, a `problem`, or both. */
function typedNumber(text, { input, reading: { isLogged, zeroAs, readsMarks } }) {
  if (readsMarks && isMark(text, PROGRAM.numericMarks)) return {};
  const plain = withoutThousands(text.replace("\u2212", "-")).replace(",", ".");
  const value = NUMBER.test(plain) ? Number(plain) : NaN;
  const [low, high] = input.range ?? [-Infinity, Infinity];
  if (!Number.isFinite(value)) return { problem: NOT_A_NUMBER };
  if (input.isCount && !canBeCount(value)) return { problem: "This must be a whole number of 0 or more." };
  const isInRange = low <= value && value <= high;
  // In 20.000 or 1,250 the mark may set off thousands. Only a column without any settles that.
  const mayBeThousands = /^[+-]?[1-9]\d{0,2}\.\d{3}$/.test(plain);
  const isPlainlyDecimal = isInRange && Math.max(-low, high) < 1000 && !plain.endsWith("000");
  if (mayBeThousands && !isPlainlyDecimal) {
    const decimal = plain.endsWith("0") ? value : `${plain}0`;
    return { problem: `If you mean ${plain.replace(".", "")}, write that; or else write ${decimal}.` };
  }
  if (isLogged && !zeroAs && value <= 0) return { problem: "This must be above 0." };
  if (isLogged && value < 0) return { problem: "This must not be below 0." };
  if (isInRange) return { value };
  const range = withUnit(`${shortened(low)} to ${shortened(high)}`, input);
  return { value, problem: `Outside the training range, ${range}.` };
}

/** Read a number, or a censored one such as <0,1. */
function typedMeasurement(text, field) {
  const { reading } = field, sign = LIMIT_SIGN.exec(text)?.[0];
  if (!sign) return typedNumber(text, field);
  if (!reading.cuts) return { problem: "This input needs a number, and cannot take a limit." };
  if (reading.states.includes(text)) return { value: text };
  const limit = typedNumber(text.slice(sign.length), field);
  if (limit.value === undefined) return { problem: limit.problem ?? NOT_A_NUMBER };
  const value = `${sign.trim()}${limit.value}`;
  const code = censoredCode(reading, stateMatcher(reading.states), value);
  return code === UNKNOWN ? { problem: "This limit leaves too wide a range for the model." } : { ...limit, value };
}

const dayText = (days) => new Date(1000 * DAY * days).toISOString().slice(0, 10);

/** New dates are bound to come after the training rows, but not to lie far in the future. */
function typedDate(text, { readDate, control, days: [first, last] }) {
  const example = control.type === "date" ? "Write a date such as 2024-03-01." : "Write the day and the time, as in 2024-03-01 2:30 pm.";
  text = text.replace(/(\d)\s*([ap])\.?m\b\.?/i, "$1 $2m").replace(/(\s\d\d?)( [ap]m)/i, "$1:00$2");
  let parts;
  try {
    parts = readDate(text);
  } catch {
    return { problem: "Write the time without a zone." };
  }
  // Half a date, such as 2024-03, would be read as its first day.
  if (!parts || /^\d{4}(-\d\d?)?-?$|^0\d{3}/.test(text)) return { problem: example };
  const [day] = parts, today = Date.now() / (1000 * DAY);
  if (day < first) return { value: text, problem: `Before the training rows, which begin on or after ${dayText(first)}.` };
  if (day > last && day > today + DAYS_AHEAD) {
    return { value: text, problem: `Far in the future. The training rows end by ${dayText(last)}.` };
  }
  return { value: text };
}
