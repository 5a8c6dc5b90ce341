// Copy buttons, menus, in-page tabs, clickable rows and self-submitting fields.
import { toast } from "./app-toasts.js";

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

on("click", "[data-copy]", async (button) => {
  const source = button.closest(".snippet")?.querySelector("pre");
  const text = button.dataset.copy || source.textContent;
  // Browsers offer the clipboard only over HTTPS and on localhost.
  if (!navigator.clipboard) {
    if (source) getSelection().selectAllChildren(source);
    return toast(source ? "Press Ctrl+C to copy the selection." : `Copy this: ${text}`, "info");
  }
  await navigator.clipboard.writeText(text);
  toast("Copied.");
});

/** Put a fixed box under its anchor, or over it when there is no room. Being fixed, no scrolling parent clips it. */
export function place(box, anchor) {
  const { left, right, top, bottom } = anchor.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = box;
  box.style.left = `${Math.max(8, left + width < innerWidth - 8 ? left : right - width)}px`;
  box.style.top = `${bottom + height + 8 < innerHeight ? bottom + 4 : Math.max(8, top - height - 4)}px`;
}

export const openMenu = () => document.querySelector(".menu[open]");

document.addEventListener("click", (event) => {
  const { target } = event;
  const menu = target.closest(".menu > summary")?.parentElement;
  const open = openMenu();
  if (open && (menu || !open.contains(target) || target.closest("a, button"))) open.open = false;
  if (!menu) return;
  event.preventDefault();
  menu.open = menu !== open;
  if (menu.open) place(menu.querySelector(".menu-items"), menu);
});

for (const type of ["scroll", "resize"]) {
  addEventListener(type, () => {
    const menu = openMenu();
    if (menu) place(menu.querySelector(".menu-items"), menu);
  }, true);
}

on("click", "[role=tab]", (chosen) => {
  for (const tab of chosen.parentElement.querySelectorAll("[role=tab]")) {
    tab.setAttribute("aria-selected", tab === chosen);
    document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
});

on("click", "[data-row]", (row, { target }) => {
  const link = row.querySelector("[data-row-link]");
  if (!target.closest("a, button, input, select, label, details") && getSelection().isCollapsed) link?.click();
});

on("change", "[data-submit]", (_, { target }) => target.form.requestSubmit());
