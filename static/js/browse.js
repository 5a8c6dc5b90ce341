// The list of spans and its search form.
const form = document.getElementById("search");

// Leave empty fields out of the address, and give times a zone, so that a link means the same to every reader.
form?.addEventListener("formdata", ({ formData }) => {
  if (formData.get("start") || formData.get("end")) formData.delete("period");
  for (const [name, value] of [...formData]) {
    if (!value) formData.delete(name);
    else if (name === "start" || name === "end") formData.set(name, new Date(value).toISOString());
  }
});

// Back brings the page as it was left, with the next filter still typed above this filter's rows.
addEventListener("pageshow", ({ persisted }) => persisted && form?.reset());

// The rows are drawn again when a result arrives in the panel. The open one stays marked.
const list = document.getElementById("list");
let open;
list?.addEventListener("htmx:beforeSwap", () => (open = list.querySelector("[data-row][aria-current]")?.id));
list?.addEventListener("htmx:afterSwap", () => document.getElementById(open)?.setAttribute("aria-current", "true"));
