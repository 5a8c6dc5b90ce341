// The shared dialog, and confirmations.
import { closePanel } from "./app-panel.js";

const dialog = document.getElementById("dialog");
const confirmation = document.getElementById("confirm");

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target !== dialog) return;
  if (!dialog.firstElementChild) return dialog.close();
  if (!dialog.open) dialog.showModal();
  const first = (selector) => [...dialog.querySelectorAll(selector)].find((field) => field.checkVisibility());
  const invalid = first("[aria-invalid=true]");
  // A field at the foot of a long dialog must not scroll past what is to be read first.
  (invalid ?? first("[autofocus]") ?? first("input, select, textarea"))?.focus({ preventScroll: !invalid });
  if (!invalid) dialog.scrollTop = 0;
});

// What arrives later, above a field that is in error, must not push the error out of sight.
dialog.addEventListener("htmx:afterSettle", () => {
  dialog.querySelector("[aria-invalid=true]:focus")?.closest(".field")?.scrollIntoView({ block: "nearest" });
});

// A dialog may have shown a secret.
dialog.addEventListener("close", () => dialog.open || htmx.swap(dialog, "", { swapStyle: "innerHTML" }));

document.addEventListener("click", ({ target }) => {
  if (!target.closest("[data-close]")) return;
  const open = target.closest("dialog");
  if (open) open.close();
  else closePanel();
});

function ask(question, source) {
  const button = confirmation.querySelector("[value=yes]");
  confirmation.querySelector("p").textContent = question;
  button.textContent = source.dataset.confirmLabel ?? (source.matches("button") && source.textContent.trim() || "Confirm");
  button.classList.toggle("danger", source.matches(".danger"));
  confirmation.returnValue = "";
  confirmation.showModal();
  return new Promise((resolve) => {
    confirmation.addEventListener("close", () => resolve(confirmation.returnValue === "yes"), { once: true });
  });
}

document.addEventListener("htmx:confirm", async (event) => {
  const { question, elt, triggeringEvent, issueRequest } = event.detail;
  if (!question) return;
  event.preventDefault();
  if (await ask(question, triggeringEvent?.submitter ?? elt)) issueRequest(true);
});

let confirmed = null;
document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  const question = submitter?.dataset.confirm ?? form.dataset.confirm;
  if (!question || confirmed === form) return;
  event.preventDefault();
  event.stopPropagation();
  if (!(await ask(question, submitter ?? form))) return;
  confirmed = form;
  form.requestSubmit(submitter);
  confirmed = null;
}, true);
