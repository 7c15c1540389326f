// ---- The answers. Every name goes in as `textContent`, so none is read as markup.

const MAX_CLASSES = 8, MAX_REASONS = 8, MAX_QUESTIONS = 3;
const SLICE_MS = 12, ASK_MS = 2000, SPEAK_AFTER_MS = 700, LEAST_BITS = 1e-6, LEAST_SHARE = 0.0005;
const IMPOSSIBLE = "The model holds these findings to be impossible together. These probabilities ignore them all.";

function factorOf(logOdds) {
  const size = Math.exp(Math.abs(logOdds)), decimals = size < 1.1 ? 2 : size < 10 ? 1 : 0;
  return `${logOdds > 0 ? "\u00d7" : "\u00f7"} ${size > 999 ? "999+" : size.toFixed(decimals)}`;
}

/** Fill a list with copies of its template. `fill` gets the parts of each copy, by class name. */
function showList(id, items, fill) {
  byId(id).replaceChildren(...items.map((item) => {
    const copy = byId(`${id}-item`).content.firstElementChild.cloneNode(true);
    fill((name) => copy.querySelector(`.${name}`), item);
    return copy;
  }));
}

/** A few classes keep their places, so that nothing jumps. Of many, the likeliest are shown. */
function showProbabilities(probabilities, ranked) {
  const isFew = ranked.length <= MAX_CLASSES;
  showList("classes", isFew ? [...classes.keys()] : ranked.slice(0, MAX_CLASSES), (part, c) => {
    setName(part("name"), classes[c]);
    part("value").textContent = percent(probabilities[c]);
    part("bar").style.width = `${100 * probabilities[c]}%`;
    part("bar").classList.toggle("leading", c === ranked[0]);
  });
  const rest = ranked.slice(MAX_CLASSES).reduce((sum, c) => sum + probabilities[c], 0);
  setText(byId("other-classes"), isFew ? "" : `The other ${ranked.length - MAX_CLASSES} classes have ${percent(rest)}.`);
}

const quoted = (place, names = classes) => `\u201c${names[place]}\u201d`;
const inDigits = (number, digits) => number.toLocaleString("en", { maximumSignificantDigits: digits });
const asCost = (number) => inDigits(Number(number.toFixed(8)), 3);

/** Say how the probability stands to the threshold, with enough digits to tell the two apart. */
function thresholdInWords(probabilities, decided) {
  const { positive } = PROGRAM.decision, isReached = decided === positive;
  const both = (digits) => [probabilities[positive], rule.threshold].map((p) => `${inDigits(100 * p, digits)}%`);
  const isClear = (digits) => {
    const [chance, threshold] = both(digits);
    return (isReached || chance !== threshold) && (threshold !== "100%" || rule.threshold === 1);
  };
  const [chance, threshold] = both([3, 4, 6, 9, 12].find(isClear) ?? 16);
  const shown = probabilities[positive] < 1e-6 && rule.threshold > 1e-5 ? "almost 0%" : chance;
  return `The rule is to decide ${quoted(positive)} when its probability is ${threshold} or more. Here it is ${shown}.`;
}

/** Compare the decision with the best other one that the threshold leaves open. */
function costsInWords(probabilities, decided, others) {
  const costs = expectedCosts(probabilities);
  const next = others.reduce((best, d) => (costs[d] < costs[best] ? d : best));
  const against = `against ${asCost(costs[next])} for ${quoted(next, DECISIONS)}`;
  return `the decision that costs least on average. Its average cost here is ${asCost(costs[decided])}, ${against}.`;
}

/** Show the decision and its rule, and return the decision as a sentence. */
function showDecision(probabilities, decided) {
  if (!byId("decided")) return "";
  const { positive } = PROGRAM.decision, hasThreshold = positive !== undefined;
  const others = [...DECISIONS.keys()].filter((c) => c !== decided && c !== positive);
  const sentences = hasThreshold ? [thresholdInWords(probabilities, decided)] : [];
  if (decided !== positive && others.length) {
    const choice = rule.costs ? costsInWords(probabilities, decided, others) : "the likeliest of the others.";
    sentences.push(`${hasThreshold ? "Otherwise the rule" : "The rule"} is to take ${choice}`);
  }
  setText(byId("decision"), DECISIONS[decided]);
  setText(byId("rule"), sentences.join(" "));
  return ` Decision: ${DECISIONS[decided]}.`;
}

function showReasons({ values, isExact }, entries, label) {
  const strong = values.filter(({ value }) => Math.abs(value) >= 0.005);
  const shown = strong.sort((a, b) => Math.abs(b.value) - Math.abs(a.value)).slice(0, MAX_REASONS);
  const scale = Math.max(Math.abs(shown[0]?.value ?? 0), 1);
  showList("reasons", shown, (part, { input, value }) => {
    const { name, input: about } = fields[input], given = entries[input].value;
    const finding = given === null ? "missing" : given === undefined ? "not given" : withUnit(String(given).slice(0, 60), about);
    setName(part("name"), `${name}: ${finding}`);
    part("direction").textContent = value > 0 ? "raises the odds," : "lowers the odds,";
    part("value").textContent = factorOf(value);
    part("bar").classList.add(value > 0 ? "up" : "down");
    part("bar").style.width = `${(50 * Math.abs(value)) / scale}%`;
  });
  const sentences = [`Each finding multiplies or divides the odds of ${quoted(label)}.`];
  if (strong.length > shown.length) sentences.push(`${strong.length - shown.length} more matter less.`);
  if (!isExact) sentences.push("The factors are estimates.");
  const otherwise = values.length ? "Nothing that you entered changes it." : "Enter what you know, to see what each finding does.";
  setText(byId("reasons-note"), shown.length ? sentences.join(" ") : otherwise);
}

/** How questions are valued and worded: by the cost that they save, or else by the doubt that they remove. */
const WORTH = PAGE.weighsCosts ? {
  value: ({ gain, cost }) => gain - cost,
  least: () => 0,
  worded: (value) => `saves ${asCost(value)}`,
  meaning: "The cost that each answer is expected to save, less the price of getting it.",
  none: PAGE.questions.some(({ cost }) => cost) ? "No further test is worth its price." : "No one further answer would change the decision.",
} : {
  value: ({ gain }) => gain,
  least: (doubt) => Math.max(LEAST_BITS, LEAST_SHARE * doubt),
  worded: (bits, doubt) => percent(Math.min(bits / doubt, 1)),
  meaning: "The share of the remaining doubt that each answer is expected to remove.",
  none: "No further answer is likely to change the result.",
};

function showQuestions({ found, isWhole }, doubt) {
  const valued = found.map((each) => ({ input: each.input, value: WORTH.value(each) })), least = WORTH.least(doubt);
  const useful = valued.filter(({ value }) => value > least).sort((a, b) => b.value - a.value);
  showList("questions", useful.slice(0, MAX_QUESTIONS), (part, { input, value }) => {
    setName(part("name"), fields[input].name);
    part("name").onclick = () => goTo(fields[input]);
    part("value").textContent = WORTH.worded(value, doubt);
  });
  const sentences = [useful.length ? WORTH.meaning : ""];
  if (!isWhole) sentences.push(`There was time to try only ${found.length} of the inputs.`);
  else if (!useful.length) sentences.push(found.length ? WORTH.none : "No question is left to rank.");
  if (PAGE.isRough && useful.length) sentences.push("The figures are rough.");
  if (PAGE.questions.length < usedFields.length) sentences.push("Text and dates are not ranked.");
  setText(byId("questions-note"), sentences.join(" ").trim());
}

/** Each section is dimmed while it shows the answer to earlier entries. */
function* explainAndAsk(row, entries, label, doubt) {
  for (const id of ["why", "next"]) byId(id).classList.add("stale");
  showReasons(yield* contributions(row, label, PAGE.budget), entries, label);
  byId("why").classList.remove("stale");
  showQuestions(yield* valuesOfInformation(row, PAGE.questions, performance.now() + ASK_MS), doubt);
  byId("next").classList.remove("stale");
}

let work, speaking;
const turns = new MessageChannel(); // Unlike a timer, this adds no delay.

/** Go on with the latest work for a moment, and then let the browser paint and take keys. */
function proceed() {
  const deadline = performance.now() + SLICE_MS;
  while (work && performance.now() < deadline) if (work.next().done) work = null;
  byId("details").setAttribute("aria-busy", Boolean(work));
  if (work) turns.port2.postMessage(null);
}
turns.port1.onmessage = proceed;

/** The class that is explained stays put, so that a finding's factor keeps its meaning. */
function offerToExplain(label) {
  const button = byId("explain-leader");
  button.hidden = label === null;
  if (label === null) return;
  setName(button, `Explain ${quoted(label)} instead`);
  button.onclick = () => {
    byId("explained").value = label;
    byId("explained").focus();
    changed(undone);
  };
}

function update() {
  const { row, entries } = readFields();
  const probabilities = MODEL.logPosterior(row).map(Math.exp);
  const ranked = [...classes.keys()].sort((a, b) => probabilities[b] - probabilities[a]);
  const decided = MODEL.act(probabilities);
  const label = Number(byId("explained").value), leader = MODEL.choose(probabilities);
  offerToExplain(classes.length > 2 && leader !== label ? leader : null);
  showProbabilities(probabilities, ranked);
  const isPossible = !isImpossible(row), warning = isPossible ? warningAbout(entries) : IMPOSSIBLE;
  const named = classes.length > 2 ? [leader, ranked.find((c) => c !== leader)] : [label];
  const chances = named.map((c) => `${classes[c]} ${percent(probabilities[c])}`).join(", ");
  const brief = isPossible ? `${PAGE.target}: ${chances}.` : "Impossible findings.";
  const decision = isPossible ? showDecision(probabilities, decided) : "";
  for (const id of ["decided", "details"]) byId(id)?.toggleAttribute("hidden", !isPossible);
  setText(byId("warning"), warning);
  setText(byId("brief-chances"), brief);
  setText(byId("brief-decision"), decision);
  byId("brief-warning").hidden = !warning;
  setText(byId("count"), `${entries.filter(({ value }) => value !== undefined).length} of ${usedFields.length} entered`);
  clearTimeout(speaking);
  speaking = setTimeout(() => setText(byId("spoken"), `${brief}${decision} ${warning}`), SPEAK_AFTER_MS);
  const isIdle = !work;
  work = explainAndAsk(row, entries, label, entropy(probabilities));
  if (isIdle) proceed();
}

function warningAbout(entries) {
  const about = ({ value, problem }, place) =>
    problem ? [`${fields[place].name}: ${problem} It is ${value === undefined ? "not " : ""}used.`] : [];
  return entries.flatMap(about).join(" ");
}

let undone; // What Reset took away, until the next entry.

function changed(taken) {
  undone = taken;
  byId("undo").hidden = !undone;
  remember({ contents: contentsOfFields(), explained: byId("explained").value, undone });
  update();
}

for (const { control, absent, input } of fields) {
  absent?.addEventListener("input", () => changed());
  control.addEventListener("input", () => changed());
  if (input.type === "date") control.addEventListener("blur", update); // Half a date is no input event.
}
byId("explained").addEventListener("input", () => changed(undone));
byId("filter").addEventListener("input", filterFields);
byId("form").addEventListener("submit", (event) => event.preventDefault());
byId("print").addEventListener("click", () => print());
byId("clear").addEventListener("click", () => {
  const before = contentsOfFields();
  byId("form").reset();
  filterFields();
  changed(before.flat().some(Boolean) ? before : undone);
});
byId("undo").addEventListener("click", () => {
  fillFields(undone);
  byId("clear").focus();
  changed();
});
addEventListener("beforeprint", () => {
  while (work) proceed();
});

function restore() {
  const kept = recalled();
  if (kept) {
    fillFields(kept.contents);
    byId("explained").value = kept.explained;
  }
  changed(kept?.undone);
}
addEventListener("pageshow", restore); // Coming back, a browser may have emptied the form.
restore();
