// Django's messages and failed htmx requests, shown as toasts.
const toasts = document.getElementById("toasts");
const ICONS = { success: "check-circle", info: "info", warning: "alert", error: "x-circle" };
const LINGER_MS = 6000;

export function toast(text, level = "success") {
  // A poll that keeps failing says so once.
  [...toasts.children].find((shown) => shown.dataset.text === text)?.remove();
  const item = document.getElementById("toast").content.firstElementChild.cloneNode(true);
  const icon = item.querySelector("use");
  icon.setAttribute("href", icon.getAttribute("href").replace(/#.*/, `#${ICONS[level] ?? "info"}`));
  Object.assign(item.dataset, { level, text });
  item.querySelector("p").textContent = text;
  item.querySelector("button").addEventListener("click", () => item.remove());
  raise();
  toasts.append(item);
  if (level !== "error" && level !== "warning") setTimeout(() => item.remove(), LINGER_MS);
  return item;
}

// Whatever is outside a modal dialog is covered and inert, so the toasts move into it while it is open.
function raise() {
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).append(toasts);
  toasts.showPopover();
}

function reason(xhr) {
  const type = xhr.getResponseHeader("Content-Type") ?? "";
  if (type.startsWith("text/plain")) return xhr.responseText.slice(0, 500);
  const page = new DOMParser().parseFromString(xhr.responseText, "text/html");
  return page.querySelector("[data-reason]")?.textContent.trim();
}

document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const item = toast(reason(xhr) || `The server answered ${xhr.status}. Try again.`, "error");
  if (xhr.status !== 401) return;
  // In another tab, so that what was typed here is kept.
  const link = Object.assign(document.createElement("a"), { href: location.href, target: "_blank", text: "Sign in" });
  item.querySelector("p").append(" ", link);
});

for (const name of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(name, () => toast("The server did not answer. Check that it is running.", "error"));
}

document.addEventListener("htmx:beforeOnLoad", ({ detail: { xhr } }) => {
  const messages = JSON.parse(xhr.getResponseHeader("X-Messages") ?? "[]");
  setTimeout(() => messages.forEach(({ text, level }) => toast(text, level)));
});

document.addEventListener("close", raise, true);
document.addEventListener("htmx:afterSwap", () => toasts.isConnected || raise());

raise();
for (const message of document.querySelectorAll("#messages > p")) toast(message.textContent, message.dataset.level);
document.getElementById("messages")?.remove();
