// ---- The form's fields
//
// The page's scripts follow the module in one scope, and use its names: PROGRAM, MODEL and the rest.

const HOUR = 3; // Among the parts of a date.
const byId = (id) => document.getElementById(id);
const withUnit = (text, { unit }) => (unit ? `${text}\u00a0${unit}` : text);
const shortened = (number) => String(Number(number.toPrecision(6)));

const fields = PROGRAM.inputs.map((input, place) => ({
  input,
  name: input.label ?? input.name,
  box: byId(`field-${place}`),
  control: byId(`input-${place}`),
  note: byId(`note-${place}`),
  match: input.states && stateMatcher(input.states),
  firstDay: PAGE.firstDays[place],
  isLogged: PROGRAM.readings[slotsOfInput[place][0]].isLogged,
}));

/** Read a number with a decimal point or comma. Return a `value`, a `problem`, or both. */
function typedNumber(text, { input, isLogged }) {
  const plain = text.replace("\u2212", "-").replace(",", ".");
  const value = NUMBER.test(plain) ? Number(plain) : NaN;
  const [low, high] = input.range ?? [-Infinity, Infinity];
  const inThousands = /^[+-]?[1-9]\d{0,2}\.\d{3}$/.test(plain) ? Number(plain.replace(".", "")) : NaN;
  if (text.includes(",") && inThousands) return { problem: `Write ${inThousands} or ${value}.` };
  if (input.range && low <= inThousands && inThousands <= high) {
    return { value, problem: `This is read as a decimal. If you mean ${inThousands}, write that.` };
  }
  if (!Number.isFinite(value)) return { problem: "This is not a number." };
  if (isLogged && value <= 0) return { problem: "This must be above 0." };
  if (low <= value && value <= high) return { value };
  const range = withUnit(`${shortened(low)} to ${shortened(high)}`, input);
  return { value, problem: `Outside the training range, ${range}.` };
}

function typedDate(text, { firstDay }) {
  if (!/^[1-9]\d{3}-\d\d-\d\d/.test(text) || !dateParts(text)) return { problem: "Write a date such as 2024-03-01." };
  const problem = text < firstDay ? `Before the training rows, which begin on ${firstDay}.` : undefined;
  return { value: text, problem, lacksHour: !text.includes(":") };
}

function entryIn(field) {
  const { control, input } = field;
  if (control.tagName === "SELECT") return { value: input.states[control.selectedIndex - 1] };
  const text = control.value.trim();
  if (control.validity.badInput) return { problem: "This date is not complete." };
  if (!text) return {};
  if (input.type === "number") return typedNumber(text, field);
  if (input.type === "state" && field.match(text) === UNKNOWN) return { problem: "Choose one from the list." };
  if (input.type === "date") return typedDate(text, field);
  return { value: text };
}

/** Read every field, and mark it. One that cannot be used is withheld, and not taken as absent. */
function readFields() {
  const entries = fields.map(entryIn);
  const record = Object.fromEntries(entries.map(({ value }, place) => [fields[place].input.name, value]));
  const row = MODEL.read(record, newRow(PROGRAM));
  entries.forEach(({ value, problem, lacksHour }, place) => {
    const { box, control, note } = fields[place];
    const isRefused = Boolean(problem) && value === undefined;
    for (const slot of slotsOfInput[place]) {
      if (isRefused || (lacksHour && PROGRAM.readings[slot].datePart === HOUR)) row.codes[slot] = WITHHELD;
    }
    setText(note, isRefused ? `${problem} It is not used.` : problem ?? "");
    control.setAttribute("aria-invalid", isRefused);
    box.classList.toggle("entered", value !== undefined);
    box.classList.toggle("flagged", Boolean(problem));
  });
  return { row, entries };
}

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function filterFields() {
  const wanted = byId("filter").value.trim().toLowerCase();
  for (const { box, name, input } of fields) box.hidden = !`${name}\n${input.name}`.toLowerCase().includes(wanted);
  byId("no-match").hidden = fields.some(({ box }) => !box.hidden);
}

function goTo({ box, control }) {
  if (box.hidden) {
    byId("filter").value = "";
    filterFields();
  }
  control.focus();
  box.scrollIntoView({ block: "center" });
}
