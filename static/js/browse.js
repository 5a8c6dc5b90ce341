// Keeps the list's open panel in the address, so that Back, reloading and sharing a link all work.
import { closePanel } from "./app-dialogs.js";

const panel = document.getElementById("panel");
const inAddress = () => new URL(location).searchParams.get("unit");

function remember(unit, replace) {
  if (unit === inAddress()) return;
  const url = new URL(location);
  if (unit) url.searchParams.set("unit", unit);
  else url.searchParams.delete("unit");
  history[replace ? "replaceState" : "pushState"](null, "", url);
}

function restore() {
  const unit = inAddress();
  if (!/^\d+$/.test(unit)) return closePanel();
  htmx.ajax("get", `${location.pathname}${unit}/`, { source: panel, target: panel });
  const row = document.querySelector(`[data-unit="${unit}"]`);
  if (!row) return;
  document.querySelector("[data-row][aria-current]")?.removeAttribute("aria-current");
  row.setAttribute("aria-current", "true");
  row.scrollIntoView({ block: "nearest" });
}

panel.addEventListener("htmx:afterSwap", ({ target, detail }) => {
  const unit = panel.querySelector("[data-shown]")?.dataset.shown;
  if (!unit || !target.matches("#panel, #detail")) return;
  // Stepping down the rows is one visit: Back closes the panel rather than retracing every row.
  remember(unit, inAddress() && detail.requestConfig.elt.matches("[data-row-link]"));
});
panel.addEventListener("panel:closed", () => remember(null));
addEventListener("popstate", restore);
restore();

// Leave empty fields out of the address, and give times a zone, so that a link means the same to every reader.
document.getElementById("search").addEventListener("formdata", ({ formData }) => {
  if (formData.get("start") || formData.get("end")) formData.delete("period");
  for (const [name, value] of [...formData]) {
    if (!value) formData.delete(name);
    else if (name === "start" || name === "end") formData.set(name, new Date(value).toISOString());
  }
});
