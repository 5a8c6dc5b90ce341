// Keeps the editor's inputs and its state in step. A value is written to the state only when its input is changed.
//
//   data-value="path"    an input; data-as is json, list or minutes; data-options names a datalist of choices
//   data-text="path"     shows a value, and data-placeholder does so as a hint
//   data-if="path=a b"   shown while the value is one of these or, with no "=", is not empty; data-unless is the reverse
//   data-each="path"     repeats the data-template; paths inside are the item's, unless they start with "/"

export const setup = JSON.parse(document.getElementById("editor-setup").textContent);
export const root = document.getElementById("editor");
export const state = structuredClone(setup.document);

export const get = (path) => path.split(".").reduce((value, key) => value?.[key], state);

export function set(path, value) {
  const [, parent, key] = path.match(/^(?:(.*)\.)?([^.]+)$/);
  (parent ? get(parent) : state)[key] = value;
}

export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
export const itemPath = (element) => element.closest("[data-item]").dataset.item;

/** Call after changing the state on a person's behalf. */
export function changed(path, before) {
  root.dispatchEvent(new CustomEvent("editor:adjust", { detail: { path, before } }));
  refresh();
  root.dispatchEvent(new Event("editor:changed"));
}

/** Follow a change to a matching path with others, before anything is shown or sent. */
export function onChange(pattern, adjust) {
  root.addEventListener("editor:adjust", ({ detail }) => pattern.test(detail.path) && adjust(detail));
}

/** Handle clicks on buttons by their data-do. */
export function onClick(handlers) {
  root.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-do]");
    handlers[button?.dataset.do]?.(button);
  });
}

export function append(path, item) {
  const length = get(path).push(item);
  changed(path);
  focusFirst(root.querySelector(`[data-item="${path}.${length - 1}"]`));
}

export function focusFirst(area) {
  [...area.querySelectorAll("[data-first]")].find((input) => input.checkVisibility())?.focus();
}

export function refresh() {
  show(root, "");
  root.dispatchEvent(new Event("editor:shown"));
}

function show(element, scope) {
  const data = element.dataset;
  const at = (path) => (path.startsWith("/") ? path.slice(1) : scope + path);
  if (data.if || data.unless) {
    element.hidden = data.if ? !holds(at(data.if)) : holds(at(data.unless));
    if (element.hidden) return;
  }
  if (data.text) element.textContent = [get(at(data.text))].flat().join(", ");
  if (data.placeholder) element.placeholder = get(at(data.placeholder));
  if (data.value) write(element, (data.path = at(data.value)));
  else if (data.each) repeat(element, at(data.each));
  else if (!("unbound" in data)) for (const child of element.children) show(child, scope);
}

function holds(condition) {
  const [path, wanted] = condition.split("=");
  const value = get(path);
  return wanted ? wanted.split(" ").includes(String(value)) : Boolean(value?.length ?? value);
}

function repeat(list, path) {
  const value = get(path);
  const paths = Array.isArray(value) ? value.map((_, index) => `${path}.${index}`) : [path];
  const template = document.getElementById(list.dataset.template).content.firstElementChild;
  while (list.children.length > paths.length) list.lastElementChild.remove();
  paths.forEach((item, index) => {
    const element = list.children[index] ?? list.appendChild(template.cloneNode(true));
    element.dataset.item = item;
    show(element, `${item}.`);
  });
}

function write(input, path) {
  const { as, options, unset } = input.dataset;
  const value = get(path);
  if (options) offer(input, [value].flat());
  if (input.type === "checkbox") input.checked = value ?? unset === "true";
  else if (input.type === "radio") input.checked = same(read(input), value);
  else if (!input.type) for (const box of input.querySelectorAll("input")) box.checked = value.includes(box.value);
  else if (same(read(input), value)) return;
  else if (as === "json") input.value = JSON.stringify(value);
  else if (as === "list") input.value = value?.join(", ") ?? "";
  else input.value = as === "minutes" && value !== null ? Number((value / 60).toFixed(3)) : value ?? "";
}

function read(input) {
  const { type, value, dataset: { as } } = input;
  if (!type) return [...input.querySelectorAll(":checked")].map((box) => box.value);
  if (type === "checkbox") return input.checked;
  if (as === "json") return JSON.parse(value || "null");
  if (as === "list") return [...new Set(value.split(/[,;\t]/).map((item) => item.replace(/^[\s"'“[]+|[\s"'”\]]+$/g, "")))].filter(Boolean);
  if (type !== "number") return value;
  return value === "" ? null : as === "minutes" ? Math.round(value * 60) : Number(value);
}

/** Fill a select or a group of checkboxes. What is chosen stays on offer even when it no longer exists. */
function offer(input, chosen) {
  const { options } = input.dataset;
  const choices = new Map(options === "labels"
    ? state.labels.filter(({ name }) => name).map(({ name }) => [name, name])
    : [...document.getElementById(options)?.options ?? []].map(({ value, text }) => [value, text]));
  for (const value of chosen) if (!choices.has(value)) choices.set(value, value);
  if (same([...choices], input.offered)) return;
  input.offered = [...choices];
  input.replaceChildren(...input.offered.map(([value, text]) => {
    if (input.type) return new Option(text, value);
    const label = Object.assign(document.createElement("label"), { className: "check" });
    label.append(Object.assign(document.createElement("input"), { type: "checkbox", value }), text);
    return label;
  }));
}

root.addEventListener("input", ({ target }) => {
  const input = target.closest("[data-path]");
  if (!input) return;
  const { path } = input.dataset;
  const before = get(path);
  set(path, read(input));
  changed(path, before);
});

onClick({
  remove(button) {
    const [, path, index] = itemPath(button).match(/^(.*)\.(\d+)$/);
    get(path).splice(index, 1);
    changed(path);
  },
});
