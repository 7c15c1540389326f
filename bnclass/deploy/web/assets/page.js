// ---- What the calculator and the live network share
//
// A page's scripts follow the module in one scope, and use its names: PROGRAM, MODEL and the rest.

const byId = (id) => document.getElementById(id);
const percent = (p) => (p < 0.0005 ? "<0.1%" : p >= 0.9995 ? ">99.9%" : `${(100 * p).toFixed(1)}%`);

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Let a name such as upper_pain break after its underscores, and not within a word. */
function setName(element, text) {
  element.replaceChildren(...text.split(/([^_/]*[_/])/).filter(Boolean).flatMap((part) => [part, document.createElement("wbr")]));
}

/** Whether each word of a search is in one of the names, whatever their case and separators. */
function isFound(search, ...names) {
  const words = search.split(/[\s_]+/).filter(Boolean).map(withoutSeparators);
  return names.some((name) => words.every((word) => withoutSeparators(name).includes(word) || casefold(name).includes(word)));
}

// The entries are kept in the tab's history. That outlasts a reload and Back, but is in no address and no storage.

const recalled = () => (history.state?.key === PAGE.key ? history.state.kept : undefined);

function remember(kept) {
  try {
    history.replaceState({ key: PAGE.key, kept }, "");
  } catch {
    // A notebook's frame has no history, and Safari limits how often it may change.
  }
}

// A link within the page must not start a new entry of the history, which would have nothing kept.
addEventListener("click", (event) => {
  const link = event.target.closest?.("a[href^='#']");
  if (!link) return;
  event.preventDefault();
  const target = byId(link.hash.slice(1));
  target.scrollIntoView();
  target.focus({ preventScroll: true });
});
