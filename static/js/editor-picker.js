// The field picker. Unlike a datalist, it offers every field when the input already holds one.
import { place } from "./app-controls.js";
import { root } from "./editor-binding.js";

const MAX_OFFERED = 200;
const list = document.getElementById("field-picker");
const isPicker = (element) => element.getAttribute("aria-controls") === list.id;

export const fieldNames = () => [...document.getElementById("field-names")?.options ?? []].map(({ value }) => value);

function open(input, typed = "") {
  const names = fieldNames().filter((name) => name.toLowerCase().includes(typed.trim().toLowerCase()));
  if (!names.length || typed === names[0] && names.length === 1) return close(input);
  list.replaceChildren(...names.slice(0, MAX_OFFERED).map((name, index) => {
    const item = Object.assign(document.createElement("li"), { id: `field-${index}`, role: "option", className: "mono", textContent: name });
    item.addEventListener("click", () => {
      input.value = name;
      input.dispatchEvent(new Event("input", { bubbles: true }));
      close(input);
    });
    return item;
  }));
  list.hidden = false;
  input.setAttribute("aria-expanded", "true");
  place(list, input);
}

function close(input) {
  list.hidden = true;
  input.setAttribute("aria-expanded", "false");
  input.removeAttribute("aria-activedescendant");
}

function move(input, step) {
  const items = [...list.children];
  const active = list.querySelector("[aria-selected]");
  const next = items.at(((active ? items.indexOf(active) : Math.min(0, -step)) + step) % items.length);
  active?.removeAttribute("aria-selected");
  next.setAttribute("aria-selected", "true");
  next.scrollIntoView({ block: "nearest" });
  input.setAttribute("aria-activedescendant", next.id);
}

list.addEventListener("mousedown", (event) => event.preventDefault());
root.addEventListener("click", ({ target }) => isPicker(target) && open(target));
root.addEventListener("input", ({ target }) => isPicker(target) && open(target, target.value));
root.addEventListener("focusout", ({ target }) => isPicker(target) && close(target));
root.addEventListener("keydown", (event) => {
  const { target: input, key } = event;
  if (!isPicker(input)) return;
  if (key === "ArrowDown" && list.hidden) open(input);
  else if (list.hidden) return;
  else if (key === "ArrowDown" || key === "ArrowUp") move(input, key === "ArrowDown" ? 1 : -1);
  else if (key === "Enter" && !event.ctrlKey && !event.metaKey) list.querySelector("[aria-selected]")?.click();
  else if (key === "Escape") close(input);
  else return;
  event.preventDefault();
});
