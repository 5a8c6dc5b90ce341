// The document as it is sent to the server, and as it is kept in the browser until it is saved.
import { toast } from "./app-toasts.js";
import { onClick, root, same, setup, state } from "./editor-binding.js";

export const MASK = "********";

const address = new URL(location);
export const testAtOnce = address.searchParams.has("test");
address.searchParams.delete("test");
// Otherwise a reload would open whichever version is the latest by then.
if (state.origin) address.searchParams.set("from", state.origin.version);
history.replaceState(history.state, "", address);

const key = setup.storageKey + address.search;
const sourceFiles = new Map(state.origin && state.code?.files.map(({ path, text }) => [path, text]));
let untouched;
let saved = false;

/** Files that are as the source version has them go without their text. */
export function content() {
  const { test, ...copy } = structuredClone(state);
  for (const file of copy.code?.files ?? []) if (file.text === sourceFiles.get(file.path)) file.text = null;
  return copy;
}

/** A secret is kept only as the mask that stands for a stored one. */
function dropSecrets({ settings, origin }) {
  for (const { config } of settings.action_groups.flatMap((rule) => rule.actions)) {
    for (const name of ["secret", "webhook_url"]) if (config[name] && !(origin && config[name] === MASK)) config[name] = "";
  }
}

/** Make changes that the server worked out, which are not unsaved work by themselves. */
export function fillIn(change) {
  const wasUntouched = same(content(), untouched);
  change();
  if (wasUntouched) untouched = content();
  keep();
}

function keep() {
  const work = content();
  const isUntouched = same(work, untouched);
  document.getElementById("unsaved").hidden = isUntouched;
  if (saved) return;
  dropSecrets(work);
  try {
    if (isUntouched) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify({ ...work, test: state.test }));
  } catch {
    toast("The browser has no room to keep your unsaved work. Save before you leave.", "warning");
  }
}

function forget() {
  saved = true;
  localStorage.removeItem(key);
}

function restore() {
  const work = JSON.parse(localStorage.getItem(key));
  if (work) {
    for (const file of work.code?.files ?? []) file.text ??= sourceFiles.get(file.path);
    Object.assign(state, work);
    document.getElementById("restored").hidden = document.getElementById("unsaved").hidden = false;
  }
  const other = state.origin && Object.keys(localStorage).find((each) => each.startsWith(setup.storageKey) && each !== key);
  if (!other) return;
  document.querySelector("#elsewhere a").href = other.slice(setup.storageKey.length);
  document.getElementById("elsewhere").hidden = false;
}

state.test = { free_limit: "1000", paid_limit: "5", typed: false, input: "", output: "", attributes: "" };
dropSecrets(state);
untouched = content();
restore();

root.addEventListener("editor:changed", keep);
document.addEventListener("editor:saved", forget);
document.addEventListener("htmx:configRequest", (event) => {
  const { parameters } = event.detail;
  if (event.target.matches("[data-sends-document]")) parameters.document = JSON.stringify(content());
  if (new URLSearchParams(event.detail.formData).toString().length <= setup.maxBytes) return;
  event.preventDefault();
  toast(`The editor can send ${(setup.maxBytes / 2 ** 20).toFixed(1)} MB of changes at once. Send larger files as a bundle, through the API.`, "error");
});
onClick({
  discard() {
    forget();
    location.reload();
  },
});
