// The editor's page: puts its parts together, and saves.
import { changed, focusFirst, onChange, onClick, refresh, root, state } from "./editor-binding.js";
import { testAtOnce } from "./editor-document.js";
import * as code from "./editor-code.js";
import "./editor-forms.js";
import { clearProblems, firstProblem, showProblem } from "./editor-problems.js";
import * as source from "./editor-source.js";
import { test } from "./editor-test.js";

const ready = async () => !code.needsInstall() || code.install();

async function save(button) {
  if (!(await ready())) return;
  // A test that is still due may have labels to add, and would clear the error that saving shows.
  await test();
  const problem = firstProblem();
  if (problem) return showProblem(problem, { reveal: true });
  clearProblems();
  await htmx.ajax("POST", button.dataset.url, { source: button, target: "#dialog" })?.catch(() => {});
}

onClick({
  async save(button) {
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    await save(button).finally(() => (button.ariaDisabled = null));
  },
  test: async () => (await ready()) && test({ requested: true }),
  install: async () => (await ready()) && test(),
});
onChange(/^settings\.cadence$/, () => state.pinned.push("cadence"));

document.addEventListener("editor:problem", ({ detail: problem }) => {
  document.getElementById("dialog").close();
  showProblem(problem, { reveal: true });
  if (!problem.line) return;
  code.showMarks([problem]);
  code.goTo(problem);
});

document.getElementById("names").addEventListener("htmx:afterSwap", refresh);
for (const input of root.querySelectorAll(".filter input")) input.dataset.value = `settings.${input.name}`;

// The name is the one field that people reach before this script has arrived.
const name = root.querySelector("input.name");
const typedName = name?.value;

state.test.paid = Boolean(state.prompt);
if (state.code) code.start();
if (state.prompt) {
  source.swap(source.forPrompt(state.prompt.text, (text) => {
    state.prompt.text = text;
    changed("prompt.text");
  }));
}
if (typedName) {
  state.name = typedName;
  changed("name");
}
refresh();
if (location.hash === "#actions") root.querySelector("[aria-controls=actions]").click();
else if (state.checks && document.activeElement !== name) focusFirst(root.querySelector(".checks"));
test({ requested: testAtOnce });
