// Completion for filter inputs. The server knows the language and the project's names; this shows what it offers.
import { place } from "./app-controls.js";

const PAUSE_MS = 80;
const isFilter = (element) => element.matches?.("input[data-complete]");
const listOf = (input) => document.getElementById(input.getAttribute("aria-controls"));
let timer;
let pending;

function hide(input) {
  clearTimeout(timer);
  pending?.abort();
  listOf(input).hidden = true;
  input.setAttribute("aria-expanded", "false");
  input.removeAttribute("aria-activedescendant");
}

async function suggest(input) {
  pending = new AbortController();
  const query = new URLSearchParams({
    before: input.value.slice(0, input.selectionStart),
    scope: input.dataset.scope || input.form?.elements.scope?.value || "span",
  });
  // Completion is a convenience: when it fails, typing carries on, and submitting reports the fault.
  const options = await fetch(`${input.dataset.complete}?${query}`, { signal: pending.signal })
    .then((reply) => reply.json())
    .then((body) => body.options, () => []);
  if (!options?.length || document.activeElement !== input) return;
  const list = listOf(input);
  list.replaceChildren(...options.map((option, index) => item(input, option, `${list.id}-${index}`)));
  list.hidden = false;
  input.setAttribute("aria-expanded", "true");
  place(list, input);
}

function item(input, { text, hint, replaces }, id) {
  const span = (className, textContent) => Object.assign(document.createElement("span"), { className, textContent });
  const element = Object.assign(document.createElement("li"), { id, role: "option" });
  element.append(span("mono truncate grow", text), span("muted small nowrap", hint));
  element.addEventListener("mousedown", (event) => event.preventDefault());
  element.addEventListener("click", () => {
    const caret = input.selectionStart;
    // A string that was closed ahead of the caret is replaced with its quote.
    const end = replaces.startsWith("'") && input.value[caret] === "'" ? caret + 1 : caret;
    input.setRangeText(`${text} `, caret - replaces.length, end, "end");
    input.dispatchEvent(new Event("input", { bubbles: true }));
  });
  return element;
}

function schedule({ target }) {
  if (!isFilter(target)) return;
  hide(target);
  timer = setTimeout(suggest, PAUSE_MS, target);
}

document.addEventListener("input", schedule);
document.addEventListener("click", schedule);
document.addEventListener("focusout", ({ target }) => isFilter(target) && listOf(target) && hide(target));

document.addEventListener("keydown", (event) => {
  const { target: input, key } = event;
  if (!isFilter(input)) return;
  const list = listOf(input);
  if (list.hidden) {
    if (key === "ArrowDown") schedule(event);
    if (key === "Enter") hide(input);
    return;
  }
  const options = [...list.children];
  const active = list.querySelector("[aria-selected=true]");
  if (key === "ArrowDown" || key === "ArrowUp") {
    const index = options.indexOf(active);
    const next = key === "ArrowDown" ? options[(index + 1) % options.length] : options.at(Math.max(index, 0) - 1);
    active?.removeAttribute("aria-selected");
    next.setAttribute("aria-selected", "true");
    next.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", next.id);
  } else if ((key === "Enter" || key === "Tab") && active) {
    active.click();
  } else if (key === "Tab" && !event.shiftKey && /\S$/.test(input.value) && !input.value.endsWith("'")) {
    options[0].click();
  } else if (key === "Escape") {
    hide(input);
  } else {
    if (["Enter", "ArrowLeft", "ArrowRight", "Home", "End"].includes(key)) hide(input);
    return;
  }
  event.preventDefault();
}, true);
