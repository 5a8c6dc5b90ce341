// The test panel: testing as the document changes, and browsing the results.
import * as code from "./editor-code.js";
import { get, refresh, root, same, set, state } from "./editor-binding.js";
import { content, fillIn } from "./editor-document.js";
import { clearProblems, showProblem } from "./editor-problems.js";

const PAUSE_MS = 250;
const panel = document.getElementById("test");
const results = document.getElementById("test-results");
let timer;
let running = Promise.resolve();
let lastSent;
let scoredOn;
let view = "all";
let selected;

/** What a test depends on. Secrets are among what it leaves out. */
function inputs() {
  const { settings, ...rest } = content();
  const { free_limit, paid_limit, typed, input, output, attributes } = state.test;
  const tested = { ...rest, description: "", settings: { ...settings, action_groups: [] } };
  return { document: JSON.stringify(tested), free_limit, paid_limit, typed, input, output, attributes };
}

const sample = () => [state.test.typed, state.test.paid_limit, state.settings.scope, state.settings.filter];

/** Tests run one after another, so that slow code cannot pile them up on the server. */
export function test({ requested = false } = {}) {
  clearTimeout(timer);
  running = running.then(() => run(requested));
  return running;
}

async function run(requested) {
  const sent = inputs();
  if (!requested && same(sent, lastSent)) return;
  lastSent = sent;
  const values = { ...sent, requested, has_results: same(scoredOn, sample()) };
  const notice = document.getElementById("test-notice");
  const [before, shown, unit] = [notice.firstElementChild, results.firstElementChild, document.getElementById("test-unit")];
  // A failed request has had its toast.
  await htmx.ajax("POST", panel.dataset.url, { source: panel, target: notice, values }).catch(() => {});
  if (results.firstElementChild !== shown) {
    // The selected unit stays until its fresh copy comes, so that it does not flicker while someone types.
    document.getElementById("test-unit")?.replaceChildren(...unit?.childNodes ?? []);
    showView(view);
  }
  if (notice.firstElementChild === before) lastSent = undefined;
  else if (same(sent, inputs())) apply(JSON.parse(notice.firstElementChild.dataset.report), requested);
}

function apply({ paid, problem, scored, noSpans, marks, filled }, requested) {
  const first = state.test.noSpans === undefined;
  Object.assign(state.test, { paid, noSpans });
  if (scored) scoredOn = sample();
  const language = state.code?.language;
  fillIn(() => {
    for (const [path, value] of Object.entries(filled)) if (!same(get(path), value)) set(path, value);
    if (state.code?.language !== language) code.followLanguage(language);
    // Code that turns out to call a model must not start spending by default.
    if (paid && !state.origin && !state.pinned.includes("cadence")) state.settings.cadence = "on_demand";
  });
  lastSent = inputs();
  if (first && noSpans && !state.test.typed) {
    state.test.typed = true;
    test();
  }
  refresh();
  results.classList.toggle("stale", !scored && Boolean(results.querySelector(".chip")));
  if (state.code && problem?.path !== "code.packages") code.showMarks(problem?.line ? [problem] : marks);
  if (problem) showProblem(problem, { reveal: requested && /^(checks|settings|test|prompt)\./.test(problem.path) });
  else clearProblems();
  if (state.prompt && results.matches(".stale")) showUnit(results.querySelector("[aria-current]"));
}

function showView(name) {
  const buttons = [...results.querySelectorAll("[data-view]")];
  const button = buttons.find((one) => one.dataset.view === name);
  view = button ? name : "all";
  for (const one of buttons) one.setAttribute("aria-pressed", one.dataset.view === view);
  const rows = [...results.querySelectorAll("[data-views]")];
  for (const row of rows) row.hidden = !row.dataset.views.split(" ").includes(view);
  if (!rows.length) return;
  const listed = rows.filter((row) => !row.hidden);
  const total = Number(buttons.find((one) => one.dataset.view === view)?.dataset.total ?? 0);
  const more = total > listed.length ? `${listed.length} of ${total.toLocaleString()} are listed. Choose a count above to narrow the list.` : "";
  document.getElementById("test-more").textContent = listed.length ? more : "None of these.";
  select(listed.find((row) => row.dataset.unit === selected) ?? listed[0]);
}

function select(row) {
  results.querySelector("[aria-current]")?.removeAttribute("aria-current");
  results.querySelector(".chosen").hidden = !row;
  if (!row) return;
  row.setAttribute("aria-current", "true");
  document.getElementById("test-outcome").replaceChildren(row.querySelector("template")?.content.cloneNode(true) ?? "");
  showUnit(row);
}

function showUnit(row) {
  if (!row) return;
  const target = document.getElementById("test-unit");
  const values = { scope: row.dataset.scope, ...(state.prompt && { document: inputs().document }) };
  htmx.ajax("POST", row.dataset.unit, { source: target, target, values })?.catch(() => {});
}

results.addEventListener("click", ({ target }) => {
  const name = target.closest("[data-view]")?.dataset.view;
  if (name) showView(name === view ? "all" : name);
  else if (target.closest("[data-row-link]")) target.closest("[data-row-link]").focus();
});
results.addEventListener("focusin", ({ target }) => {
  if (!target.matches("[data-row-link]")) return;
  select(target.closest("[data-row]"));
  selected = target.closest("[data-row]").dataset.unit;
});

root.addEventListener("editor:changed", () => {
  clearTimeout(timer);
  timer = setTimeout(test, PAUSE_MS);
});
