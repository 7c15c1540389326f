// ---- The form's fields

const LONG_CHOICE = 30; // Letters. A closed list may cut off a longer one.

const fields = PROGRAM.inputs.map((input, place) => ({
  input,
  name: input.label ?? input.name,
  box: byId(`field-${place}`),
  control: byId(`input-${place}`),
  holder: byId("form").elements.namedItem(`entry-${place}`), // It has the `value`, also of radio buttons.
  absent: byId(`absent-${place}`), // Its check box, if a blank does not say that the value is missing.
  note: byId(`note-${place}`),
  echo: byId(`echo-${place}`),
  match: input.states && stateMatcher(input.states),
  readDate: input.type === "date" && dateReader(input),
  days: PAGE.days[place].length ? PAGE.days[place] : [-Infinity, Infinity],
  reading: PROGRAM.readings[slotsOfInput[place][0]],
  isUsed: !PAGE.unused.includes(place),
}));
const usedFields = fields.filter(({ isUsed }) => isUsed);

function entryIn(field) {
  const { control, absent, input, reading } = field;
  if (absent?.checked) return { value: null };
  if (control.matches("select, fieldset")) return { value: reading.states[control.querySelector(":checked")?.dataset.code] };
  const text = control.value.trim();
  if (control.validity.badInput) return { problem: "This date is not complete." };
  if (!text) return {};
  const isState = input.type === "state" && field.match(text) !== UNKNOWN;
  if (text === "?" && !isState) return absent ? { value: null } : {}; // As an empty cell of a file.
  if (input.type === "number") return typedMeasurement(text, field);
  if (input.type === "state" && !isState) return { problem: "Choose one from the list." };
  if (input.type === "date") return typedDate(text, field);
  return { value: text };
}

/** Read every field, and mark it. One that cannot be used is withheld, and not taken as absent. */
function readFields() {
  const entries = fields.map(entryIn);
  const record = Object.fromEntries(entries.map(({ value }, place) => [fields[place].input.name, value]));
  const row = MODEL.read(record, newRow(PROGRAM));
  entries.forEach(({ value, problem }, place) => {
    const { box, control, absent, note, echo } = fields[place];
    control.disabled = Boolean(absent?.checked);
    const isRefused = Boolean(problem) && value === undefined;
    if (isRefused) for (const slot of slotsOfInput[place]) row.codes[slot] = WITHHELD;
    setText(note, isRefused ? `${problem} It is not used.` : problem ?? "");
    if (echo) setText(echo, value?.length > LONG_CHOICE ? value : "");
    control.setAttribute("aria-invalid", isRefused);
    box.classList.toggle("entered", value !== undefined);
    box.classList.toggle("flagged", Boolean(problem));
  });
  return { row, entries };
}

/** Return the form as plain data, which `fillFields` puts back. */
const contentsOfFields = () => fields.map(({ holder, absent }) => [holder.value, Boolean(absent?.checked)]);

function fillFields(contents) {
  fields.forEach(({ holder, absent }, place) => {
    [holder.value] = contents[place];
    if (absent) [, absent.checked] = contents[place];
  });
}

function filterFields() {
  for (const { box, name, input } of usedFields) box.hidden = !isFound(byId("filter").value, name, input.name);
  byId("no-match").hidden = usedFields.some(({ box }) => !box.hidden);
}

function goTo({ box, control }) {
  if (box.hidden) {
    byId("filter").value = "";
    filterFields();
  }
  (control.querySelector("input:checked") ?? control).focus();
  box.scrollIntoView({ block: "center" });
}
