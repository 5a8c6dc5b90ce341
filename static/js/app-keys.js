// Keys that work on every page.
import { openMenu } from "./app-controls.js";
import { closePanel } from "./app-panel.js";

const TEXT_FIELDS = "input:not([type=checkbox], [type=radio]), textarea, select, [contenteditable=true]";

function moveRow(area, step) {
  const rows = [...area.querySelectorAll("[data-row]")].filter((row) => row.checkVisibility());
  const current = document.activeElement.closest("[data-row]") ?? area.querySelector("[data-row][aria-current]");
  const link = rows[current ? rows.indexOf(current) + step : 0]?.querySelector("[data-row-link]");
  if (!link) return;
  link.focus({ preventScroll: true });
  link.closest("[data-row]").scrollIntoView({ block: "nearest" });
  if (area === document && document.querySelector("#panel > *")) link.click();
}

function escape(event, area) {
  const menu = openMenu();
  if (menu) {
    event.preventDefault();
    menu.open = false;
    menu.querySelector("summary").focus();
  } else if (area === document) {
    if (event.target.matches(TEXT_FIELDS)) event.target.blur();
    else closePanel();
  }
}

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.isComposing || event.altKey) return;
  const area = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document;
  if (event.key === "Escape") return escape(event, area);

  const modified = event.ctrlKey || event.metaKey;
  if (!modified && event.target.matches(TEXT_FIELDS)) return;
  const key = (modified ? "mod+" : "") + event.key.toLowerCase();
  const bound = [...area.querySelectorAll("[data-key]")].find((one) => one.dataset.key === key && one.checkVisibility());
  if (bound) {
    event.preventDefault();
    if (bound.matches(TEXT_FIELDS)) bound.focus();
    else bound.click();
  } else if (key === "j" || key === "k") {
    moveRow(area, key === "j" ? 1 : -1);
  }
});
