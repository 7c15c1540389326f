// ---- The form's fields

const byId = (id) => document.getElementById(id);
const withUnit = (text, { unit }) => (unit ? `${text}\u00a0${unit}` : text);
const rounded = (number) => String(Number(number.toPrecision(6)));

const fields = PROGRAM.inputs.map((input, place) => ({
  input,
  name: input.label ?? input.name,
  box: byId(`field-${place}`),
  control: byId(`input-${place}`),
  note: byId(`note-${place}`),
  match: input.states && stateMatcher(input.states),
  isLogged: PROGRAM.readings[slotsOfInput[place][0]].isLogged,
}));

/** Read a number with a decimal point or comma. Return a `value`, a `problem`, or both. */
function typedNumber(text, { input, isLogged }) {
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    return { problem: `Write ${text.replace(",", "")} or ${text.replace(",", ".")}.` };
  }
  const plain = text.replace("\u2212", "-").replace(",", ".");
  const value = NUMBER.test(plain) ? Number(plain) : NaN;
  if (!Number.isFinite(value)) return { problem: "This is not a number." };
  if (isLogged && value <= 0) return { problem: "This must be above 0." };
  const [low, high] = input.range ?? [-Infinity, Infinity];
  if (low <= value && value <= high) return { value };
  const range = withUnit(`${rounded(low)} to ${rounded(high)}`, input);
  return { value, problem: `Outside the training range, ${range}.` };
}

function entryIn(field) {
  const { control, input } = field;
  if (control.tagName === "SELECT") return { value: input.states[control.selectedIndex - 1] };
  const text = control.value.trim();
  if (!text) return {};
  if (input.type === "number") return typedNumber(text, field);
  if (input.type === "state" && field.match(text) === UNKNOWN) return { problem: "Choose one from the list." };
  if (input.type === "date" && !/^[1-9]\d{3}-/.test(text)) return { problem: "The year needs four digits." };
  return { value: text };
}

/** Read every field, and mark it. One that cannot be used is withheld, and not taken as absent. */
function readFields() {
  const entries = fields.map(entryIn);
  const record = Object.fromEntries(entries.map(({ value }, place) => [fields[place].input.name, value]));
  const row = MODEL.read(record, newRow(PROGRAM));
  entries.forEach(({ value, problem }, place) => {
    const { box, control, note } = fields[place];
    const isRefused = Boolean(problem) && value === undefined;
    if (isRefused) for (const slot of slotsOfInput[place]) row.codes[slot] = WITHHELD;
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
