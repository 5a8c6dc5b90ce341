// The side panel. What it shows is kept in the address as ?unit=, so that Back, reloading and sharing a link all work.
const panel = document.getElementById("panel");
const inAddress = () => new URL(location).searchParams.get("unit");
const shown = () => panel.querySelector("[data-shown]")?.dataset.shown ?? null;

function remember(unit, replace) {
  if (unit === inAddress()) return;
  const url = new URL(location);
  if (unit) url.searchParams.set("unit", unit);
  else url.searchParams.delete("unit");
  history[replace ? "replaceState" : "pushState"](null, "", url);
}

function select(element, selector) {
  document.querySelector(`${selector}[aria-current]`)?.removeAttribute("aria-current");
  element?.setAttribute("aria-current", "true");
}

export function closePanel() {
  if (!panel?.firstElementChild) return;
  htmx.trigger(panel, "htmx:abort");
  htmx.swap(panel, "", { swapStyle: "innerHTML" });
  document.querySelector("[data-row][aria-current] [data-row-link]")?.focus();
  select(null, "[data-row]");
  remember(null);
}

function restore() {
  const unit = inAddress();
  if (unit === shown()) return;
  if (!/^\d+$/.test(unit)) return closePanel();
  htmx.ajax("get", `${panel.dataset.source}${unit}/`, { source: panel, target: panel });
  const row = document.querySelector(`[data-row]:has([data-row-link][href$="unit=${unit}"])`);
  if (!row) return;
  select(row, "[data-row]");
  row.scrollIntoView({ block: "nearest" });
}

if (panel) {
  document.addEventListener("htmx:beforeRequest", ({ target: link, detail }) => {
    if (link.matches(".tree-span")) select(link, ".tree-span");
    else if (link.matches("[data-row-link]") && detail.target === panel) select(link.closest("[data-row]"), "[data-row]");
  });
  panel.addEventListener("htmx:afterSwap", ({ target, detail }) => {
    if (target === panel) panel.querySelector(".tree-span[aria-current]")?.scrollIntoView({ block: "center" });
    if (!shown() || !target.matches("#panel, #detail")) return;
    // Stepping down the rows is one visit: Back closes the panel rather than retracing every row.
    remember(shown(), inAddress() && detail.requestConfig.elt.matches("[data-row-link]"));
  });
  addEventListener("popstate", restore);
  restore();
}
