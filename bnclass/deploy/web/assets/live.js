// ---- The live network. Every name goes in as `textContent`, so none is read as markup.

const MAX_MOVED = 3, LEAST_MOVE = 0.001, MAX_MATCHES = 6;
const marginalsOf = compileMarginals(PROGRAM);
const nodes = PAGE.nodes.map((about, place) => {
  const box = byId(`node-${place}`), reading = PROGRAM.readings[about.slot];
  return {
    ...about, place, box, reading,
    input: reading && PROGRAM.inputs[reading.input],
    name: box.dataset.name,
    label: box.querySelector(".title").textContent,
    buttons: [...box.querySelectorAll(".state")],
    control: box.querySelector("select, input"),
    summary: box.querySelector(".summary"),
  };
});
const nodeAt = (element) => nodes.find(({ box }) => box.contains(element));
const bySlot = new Map(nodes.map((node) => [node.slot, node]));
const exactly = (p) => (p === 0 ? "0%" : p > 1 - 1e-12 ? "100%" : percent(p));
const inBrief = (number, digits) => String(Number(number.toPrecision(digits)));

let findings = new Map(); // By slot: a state's code, or the text that was typed.
let answers; // By slot, for those findings.
let undone; // What "Clear" took away, until the next finding.

const isWaiting = ({ needs }, known) => !needs.every((slot) => known.has(slot));
const isShown = (node) => !isWaiting(node, findings) && (!node.isDecision || findings.has(node.slot));
const isUnread = (node) => typeof findings.get(node.slot) === "string" && typedNumber(findings.get(node.slot), node).value === undefined;
const stated = ({ label }, value) => `${label} ${/^[<>=\u2264\u2265]+\s*[-\d.]/.test(value) ? "" : "= "}${value}`;

function rowOf(known) {
  const typed = [...known].filter(([, finding]) => typeof finding === "string").map(([slot, text]) => [bySlot.get(slot), text]);
  const given = new Map(typed.map(([node, text]) => [node, typedNumber(text, node).value]));
  const row = MODEL.read(Object.fromEntries(PROGRAM.inputs.map(({ name }, slot) => [name, given.get(bySlot.get(slot))])), newRow(PROGRAM));
  for (const [slot, finding] of known) if (typeof finding === "number") row.codes[slot] = finding;
  for (const { slot, presence } of nodes) {
    if (!presence || !(row.codes[slot] >= 0)) continue;
    if ((known.get(presence.slot) ?? presence.code) !== presence.code) return null;
    row.codes[presence.slot] = presence.code;
  }
  return row;
}

function answersTo(known) {
  const row = rowOf(known);
  return row && marginalsOf(row);
}

/** Take these findings, unless they are impossible together. `cause` is the node that changed. */
function adopt(wanted, cause) {
  const known = new Map([...wanted].filter(([slot]) => !isWaiting(bySlot.get(slot), wanted)));
  // The last answers to a typed finding were for half a number, so it is set against none.
  const isTyped = cause?.control?.matches("input");
  const before = isTyped ? answersTo(new Map([...known].filter(([slot]) => slot !== cause.slot))) : answers;
  const found = answersTo(known);
  if (found) [findings, answers] = [known, found];
  nodes.forEach(showNode);
  showFindings();
  const problem = typeof findings.get(cause?.slot) === "string" && typedNumber(findings.get(cause.slot), cause).problem;
  setText(byId("problem"), !found ? "The network holds that to be impossible, given the other findings. It was not set." : problem ? `${cause.label}: ${problem}` : "");
  showMoved(found && cause ? before : null, cause);
  byId("undo").hidden = !undone;
  remember({ findings: [...findings], undone });
}

function setFinding(node, finding) {
  const wanted = new Map(findings);
  if (finding === undefined) wanted.delete(node.slot);
  else wanted.set(node.slot, finding);
  undone = undefined;
  adopt(wanted, node);
}

function showNode(node) {
  const { box, slot, buttons, control, summary, reading, scale } = node;
  if (!reading) return;
  const answer = isShown(node) ? answers[slot] : undefined, finding = findings.get(slot), isOff = isWaiting(node, findings);
  const isRefused = isUnread(node);
  box.classList.toggle("found", finding !== undefined && !isRefused);
  box.classList.toggle("waiting", isOff);
  // Of many states, the likeliest are shown, and the list has all.
  const codes = control?.matches("select") && [...reading.states.keys()].sort((a, b) => (answer?.[b] ?? 0) - (answer?.[a] ?? 0));
  buttons.forEach((button, place) => {
    if (codes) {
      button.dataset.code = codes[place];
      button.title = button.firstElementChild.textContent = reading.states[codes[place]];
    }
    const code = Number(button.dataset.code);
    button.disabled = isOff;
    button.setAttribute("aria-pressed", finding === code);
    button.style.setProperty("--share", answer?.[code] ?? 0);
    setText(button.lastElementChild, answer ? exactly(answer[code]) : "");
  });
  if (codes) for (const option of [...control.options].slice(1)) setText(option, `${reading.states[option.value]}${answer ? `, ${exactly(answer[option.value])}` : ""}`);
  if (control && control.value.trim() !== String(finding ?? "")) control.value = finding ?? "";
  if (control) control.disabled = isOff;
  control?.setAttribute("aria-invalid", isRefused);
  if (scale) setText(summary, answer ? inBrief(scale * (answer[0] - answer[1]), 5) : "set the decisions");
  else if (summary) setText(summary, isRefused ? "not used" : answer && node.hasMoments && finding === undefined ? meanAndSd(answer) : "");
}

function meanAndSd({ mean, sd }) {
  const extra = Math.floor(Math.log10(Math.abs(mean) || 1)) - Math.floor(Math.log10(sd || 1));
  return `${inBrief(mean, 3 + Math.min(Math.max(extra, 0), 9))} \u00b1 ${inBrief(sd, 3)}`;
}

function showChips(id, items) {
  byId(id).replaceChildren(...items.map(([text, onclick, title]) =>
    Object.assign(document.createElement("button"), { type: "button", textContent: text, onclick, title })));
}

function showFindings() {
  showChips("findings", [...findings].filter(([slot]) => !isUnread(bySlot.get(slot))).map(([slot, finding]) => {
    const node = bySlot.get(slot), value = typeof finding === "number" ? node.reading.states[finding] : finding;
    return [`${stated(node, value)} \u00d7`, () => (setFinding(node), viewport.focus({ preventScroll: true })), "Clear this finding"];
  }));
  byId("clear").disabled = !findings.size;
}

/** Name the class, and the nodes that changed most, since they may be out of sight. */
function showMoved(before, cause) {
  const others = before ? nodes.filter((node) => node.buttons.length && !node.isDecision && isShown(node) && node !== cause && !findings.has(node.slot)) : [];
  const moves = others.map((node) => {
    const rises = answers[node.slot].map((p, code) => p - before[node.slot][code]), size = Math.max(...rises);
    return { node, size, code: rises.indexOf(size), isClass: node.box.matches(".class") };
  });
  const greatest = moves.filter(({ size }) => size >= LEAST_MOVE).sort((a, b) => b.isClass - a.isClass || b.size - a.size);
  showChips("moved", greatest.slice(0, MAX_MOVED).map(({ node, code }) =>
    [`${stated(node, node.reading.states[code])}: ${exactly(before[node.slot][code])} \u2192 ${exactly(answers[node.slot][code])}`, () => goTo(node), "Go to this node"]));
}

function goTo({ box }) {
  bringToMiddle(box);
  (box.querySelector(".state:enabled, input:enabled") ?? box.querySelector(".title")).focus({ preventScroll: true });
}

function search() {
  const text = byId("search").value.trim();
  const found = text ? nodes.filter(({ name, label }) => isFound(text, name, label)).sort((a, b) => a.label.length - b.label.length) : [];
  for (const node of nodes) node.box.classList.toggle("match", found.includes(node));
  showChips("matches", found.slice(0, MAX_MATCHES).map((node) => [node.label, () => goTo(node), "Go to this node"]));
  if (text && !found.length) byId("matches").textContent = "No node has that in its name.";
  if (found.length) bringToMiddle(found[0].box);
  return found;
}

function openTable({ name, label, isDecision }) {
  const tables = [...document.querySelectorAll("figure[data-node]")].filter(({ dataset }) => dataset.node === name);
  setName(byId("table-title"), label);
  byId("table-body").replaceChildren(...tables.map((table) => table.cloneNode(true)));
  if (!tables.length) setText(byId("table-body"), isDecision ? "A decision has no table." : "Its table is not on this page.");
  byId("table").showModal();
}

canvas.addEventListener("click", ({ target }) => {
  const node = nodeAt(target), button = target.closest(".state"), code = Number(button?.dataset.code);
  if (button) setFinding(node, findings.get(node.slot) === code ? undefined : code);
  else if (target.closest(".title")) openTable(node);
});
canvas.addEventListener("input", ({ target }) => {
  const text = target.value.trim();
  setFinding(nodeAt(target), !text || text === "?" ? undefined : target.matches("select") ? Number(text) : text);
});
viewport.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const node = nodeAt(event.target), { key } = event;
  if (Object.hasOwn(ZOOM_KEYS, key)) ZOOM_KEYS[key]();
  else if (node && /^[1-9]$/.test(key)) node.buttons[key - 1]?.click();
  else if (node?.reading && ["Delete", "Backspace", "0"].includes(key)) setFinding(node);
  else return;
  event.preventDefault();
});
byId("search").addEventListener("input", search);
byId("search").addEventListener("keydown", (event) => {
  const [first] = event.key === "Enter" ? search() : [];
  if (!first) return;
  event.preventDefault(); // Otherwise the same key would press the button that gets the focus.
  goTo(first);
});
byId("clear").addEventListener("click", () => {
  undone = [...findings];
  adopt(new Map());
  byId("undo").focus();
});
byId("undo").addEventListener("click", () => {
  const wanted = new Map(undone);
  undone = undefined;
  adopt(wanted);
  byId("clear").focus();
});
byId("table").addEventListener("click", ({ target }) => target.matches("dialog, #close") && byId("table").close());
byId("table").addEventListener("close", () => byId("table-body").replaceChildren());

const kept = recalled();
undone = kept?.undone;
adopt(new Map(kept?.findings));
byId("moments")?.toggleAttribute("hidden", !nodes.some(({ hasMoments }) => hasMoments));
openOn(canvas.querySelector(".class") ?? canvas.querySelector(".hub"));
