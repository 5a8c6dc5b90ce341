// Searching the cards of the New Evaluator dialog.
document.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-search-cards]")) return;
  const dialog = target.closest("dialog");
  const words = target.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const section of dialog.querySelectorAll("[data-cards]")) {
    for (const card of section.querySelectorAll(".card")) {
      card.hidden = !words.every((word) => card.textContent.toLowerCase().includes(word));
    }
    section.hidden = !section.querySelector(".card:not([hidden])") || ("whenSearching" in section.dataset && !words.length);
  }
  dialog.querySelector("[data-no-cards]").hidden = Boolean(dialog.querySelector("[data-cards]:not([hidden])"));
});

document.addEventListener("keydown", ({ target, key }) => {
  if (key !== "Enter" || !target.matches("[data-search-cards]") || !target.value) return;
  target.closest("dialog").querySelector("[data-cards]:not([hidden]) .card:not([hidden])")?.click();
});
