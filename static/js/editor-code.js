// A code evaluator's files, its language and its packages.
import { toast } from "./app-toasts.js";
import { changed, get, itemPath, onChange, onClick, refresh, root, setup, state } from "./editor-binding.js";
import * as source from "./editor-source.js";

const REQUIREMENTS = "requirements.txt";
const { code } = state;
const editors = new Map();
const find = (path) => code.files.find((file) => file.path === path);
let current;
let marks = [];

function open(file) {
  if (file.binary) return toast(`${file.path} is a binary file. It is kept as it is.`, "info");
  if (file === current) return;
  const edited = (text) => {
    file.text = text;
    if (file.path === code.requirements_path) code.packages = null;
    changed("code.files");
  };
  const before = source.swap(editors.get(file) ?? source.forCode(file.path, file.text, edited));
  if (current) editors.set(current, before);
  current = file;
  showMarks(marks);
}

function add(path) {
  if (!find(path)) code.files.push({ path, text: "", binary: false });
  if (path === REQUIREMENTS && !find(code.requirements_path)) Object.assign(code, { requirements_path: path, packages: null });
  open(find(path));
  changed("code.files");
  source.focus();
}

export function showMarks(found) {
  marks = found;
  source.markLines(marks.filter(({ file }) => file === current.path));
  refresh();
}

export function goTo({ file, line }) {
  if (find(file)) open(find(file));
  source.focus(line);
}

/** The example code gives way to the other language's. Anyone's own code stays, under the other suffix. */
export function followLanguage(before) {
  const entry = find(code.entrypoint);
  const [was, now] = [setup.blankCode[before], setup.blankCode[code.language]];
  const path = entry.path.replace(/\.\w+$/, now.entrypoint.match(/\.\w+$/)[0]);
  if (entry.text === was.files[was.entrypoint]) entry.text = now.files[now.entrypoint];
  entry.path = code.entrypoint = path;
  code.packages = null;
  editors.delete(entry);
  if (current === entry) current = undefined;
  open(entry);
}

export const needsInstall = () => code?.language === "python" && !code.packages && Boolean(find(code.requirements_path)?.text.trim());

/** Resolves to whether the packages are there. */
export async function install() {
  const box = document.getElementById("packages");
  const [spinner, title, log] = [".spinner", "strong", "pre"].map((selector) => box.querySelector(selector));
  if (!box.hidden && !spinner.hidden) return false;
  const requirements = find(code.requirements_path).text;
  box.hidden = spinner.hidden = false;
  [title.textContent, log.textContent] = ["Installing packages…", ""];
  const { packages, error } = await follow(requirements, (line) => log.append(`${line}\n`))
    .catch(() => ({ error: "The server did not answer. Check that it is running and that you are signed in." }));
  spinner.hidden = true;
  if (error) {
    [title.textContent, log.textContent] = ["The packages could not be installed", error];
    showMarks([{ file: code.requirements_path, line: Number(error.match(/^Requirements, line (\d+)/)?.[1]), message: error }]);
    return false;
  }
  box.hidden = true;
  if (find(code.requirements_path)?.text !== requirements) return false;
  code.packages = packages;
  changed("code.packages");
  return true;
}

async function follow(requirements, onProgress) {
  const reply = await fetch(document.getElementById("code").dataset.install, {
    method: "POST",
    headers: JSON.parse(document.body.getAttribute("hx-headers")),
    body: new URLSearchParams({ requirements }),
  });
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done;) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const event of lines.map((line) => JSON.parse(line))) {
      if (!event.progress) return event;
      onProgress(event.progress);
    }
  }
  throw new Error("The reply ended early.");
}

function showTabs() {
  if (!needsInstall()) document.getElementById("packages").hidden = true;
  for (const tab of root.querySelectorAll(".file")) {
    const file = get(tab.dataset.item);
    tab.firstElementChild.setAttribute("aria-pressed", file === current);
    tab.classList.toggle("faulty", marks.some((mark) => mark.file === file.path));
    tab.lastElementChild.hidden = file.path === code.entrypoint;
  }
}

function askForFile() {
  const input = document.getElementById("new-file");
  input.hidden = false;
  input.value = "";
  input.focus();
  input.onblur = () => (input.hidden = true);
  input.onkeydown = (event) => {
    if (event.key !== "Enter" || !input.value.trim()) return;
    event.preventDefault();
    add(input.value.trim());
  };
}

function removeFile(button) {
  const file = get(itemPath(button));
  code.files.splice(code.files.indexOf(file), 1);
  if (file.path === code.requirements_path) Object.assign(code, { requirements_path: null, packages: null });
  if (file === current) open(find(code.entrypoint));
  changed("code.files");
  const undo = Object.assign(document.createElement("button"), { className: "link", textContent: "Undo" });
  const note = toast(`Removed ${file.path}.`, "info");
  note.querySelector("p").append(" ", undo);
  undo.addEventListener("click", () => {
    note.remove();
    if (!find(file.path)) code.files.push(file);
    add(file.path);
  });
}

export function start() {
  root.addEventListener("editor:shown", showTabs);
  onChange(/^code\.language$/, ({ before }) => followLanguage(before));
  onClick({
    askForFile,
    removeFile,
    openFile: (button) => open(get(itemPath(button))),
    openRequirements: () => add(code.requirements_path ?? REQUIREMENTS),
  });
  open(find(code.entrypoint));
}
