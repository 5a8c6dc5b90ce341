// Errors, shown beside the input that caused them.
import { toast } from "./app-toasts.js";
import { get, itemPath, root } from "./editor-binding.js";

const inputs = (selector) => [...root.querySelectorAll(selector)].filter((one) => !one.closest("[data-if][hidden], [data-unless][hidden]"));

export function clearProblems() {
  for (const error of root.querySelectorAll(".field-error")) error.remove();
  for (const input of root.querySelectorAll("[aria-invalid]")) input.removeAttribute("aria-invalid");
}

/** While typing, an input that is still empty is not an error yet. With `reveal`, the input is also brought into view. */
export function showProblem({ path, message }, { reveal = false } = {}) {
  clearProblems();
  const input = inputs("[data-path]").find((one) => one.dataset.path === path);
  const place = input?.closest(".field") ?? input?.parentElement ?? inputs("[data-section]").find((one) => one.dataset.section === path);
  if (!reveal && !input?.value) return;
  if (!place) return toast(message, "error");
  const error = Object.assign(document.createElement("span"), { className: "field-error", role: "alert", textContent: message });
  place.append(error);
  input?.setAttribute("aria-invalid", "true");
  if (!reveal) return;
  root.querySelector(`[role=tab][aria-controls="${place.closest("[role=tabpanel]")?.id}"]`)?.click();
  place.closest("details")?.setAttribute("open", "");
  error.scrollIntoView({ block: "nearest" });
  input?.focus();
}

/** The first thing that the browser can tell is wrong, or missing from a rule. */
export function firstProblem() {
  for (const input of inputs("[data-path]")) {
    const { path, needed } = input.dataset;
    if (input.validity?.valid === false) return { path, message: input.validationMessage };
    if (needed && !get(path).length) return { path, message: needed };
    // A Slack action from the API may name a channel instead.
    if (path.endsWith(".webhook_url") && !input.value && !get(`${itemPath(input)}.config.channel_id`)) {
      return { path, message: "Paste the address of a Slack incoming webhook." };
    }
  }
  return null;
}
