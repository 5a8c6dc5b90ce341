// The CodeMirror view, for a file of code or a prompt.
import * as cm from "../vendor/codemirror.js";
import { fieldNames } from "./editor-picker.js";

const SPAN_MEMBERS = ["attributes", "spans", "root", "turns", "example", "field", "text", "has"];
const LANGUAGES = [
  [/\.py$/, cm.python],
  [/\.(m?ts|m?js)$/, () => cm.javascript({ typescript: true })],
  [/\.json$/, cm.json],
];
const RESULT = cm.snippetCompletion('EvaluationResult(label="${label}", score=${1}, explanation=${explanation})', {
  label: "EvaluationResult",
  type: "class",
});

let view;

function completeCode(context) {
  const fields = fieldNames();
  const attributes = fields.filter((name) => name.startsWith("attributes.")).map((name) => name.slice("attributes.".length));
  return complete(context, /attributes(?:\[|\.get\()\s*["']([^"']*)$/, attributes)
    ?? complete(context, /\.(?:field|text|has)\(\s*["']([^"']*)$/, fields)
    ?? complete(context, /\b(?:span|trace|session|root)\.(\w*)$/, [...SPAN_MEMBERS, ...fields.filter((name) => !name.includes("."))])
    ?? (context.matchBefore(/\bEv\w*/) && { from: context.matchBefore(/\w*/).from, options: [RESULT] });
}

function complete(context, pattern, names) {
  const line = context.state.doc.lineAt(context.pos);
  const typed = line.text.slice(0, context.pos - line.from).match(pattern)?.[1];
  if (typed === undefined) return null;
  const options = names.map((label) => ({ label, type: "property", boost: /\.\d/.test(label) ? -20 : 0 }));
  return { from: context.pos - typed.length, options, validFor: /^[\w.-]*$/ };
}

function markVariables() {
  const decoration = cm.Decoration.mark({ class: "variable" });
  const marker = new cm.MatchDecorator({ regexp: /\{\{ ?[\p{L}_][\p{L}\w.*-]* ?\}\}|\{[\p{L}_][\p{L}\w.*-]*\}/gu, decoration });
  return cm.ViewPlugin.define((start) => ({
    marks: marker.createDeco(start),
    update(update) { this.marks = marker.updateDeco(update, this.marks); },
  }), { decorations: (plugin) => plugin.marks });
}

/** Chrome carries a selection's colour over to what is typed in its place as an inline style, which the page forbids. */
function typeOverSelection(event) {
  const { empty } = view.state.selection.main;
  if (empty || event.inputType !== "insertText" || /^[([{"']$/.test(event.data)) return false;
  view.dispatch(view.state.replaceSelection(event.data), { userEvent: "input.type", scrollIntoView: true });
  return true;
}

function create(doc, label, onEdit, autocomplete, extensions) {
  // Ctrl+Enter is the page's, for testing.
  const editing = cm.defaultKeymap.filter(({ key }) => key !== "Mod-Enter");
  return cm.EditorState.create({
    doc,
    extensions: [
      cm.EditorView.cspNonce.of(document.getElementById("app-script").nonce),
      cm.EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
      cm.EditorView.updateListener.of((update) => update.docChanged && onEdit(update.state.doc.toString())),
      cm.EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
      cm.EditorState.languageData.of(() => [{ autocomplete }]),
      cm.history(), cm.drawSelection(), cm.highlightSpecialChars(), cm.closeBrackets(), cm.autocompletion({ icons: false }),
      cm.keymap.of([{ key: "Tab", run: cm.acceptCompletion }, ...cm.closeBracketsKeymap, ...editing, ...cm.historyKeymap, ...cm.searchKeymap]),
      extensions,
    ],
  });
}

export const forCode = (path, text, onEdit) => create(text, `Code of ${path}`, onEdit, completeCode, [
  LANGUAGES.find(([pattern]) => pattern.test(path))?.[1]() ?? cm.placeholder(/requirements/.test(path) ? "numpy>=2\nsqlglot" : ""),
  cm.indentUnit.of(/\.py$/.test(path) ? "    " : "  "),
  cm.syntaxHighlighting(cm.classHighlighter),
  cm.lintGutter(), cm.lineNumbers(), cm.highlightActiveLine(), cm.highlightActiveLineGutter(),
  cm.bracketMatching(), cm.indentOnInput(), cm.highlightSelectionMatches(),
  cm.keymap.of([cm.indentWithTab, ...cm.lintKeymap]),
]);

export const forPrompt = (text, onEdit) =>
  create(text, "Prompt", onEdit, (context) => complete(context, /\{([\w.-]*)$/, [...fieldNames(), "turns", "spans"]), [
    cm.EditorView.lineWrapping,
    markVariables(),
  ]);

/** Show another text. Returns the one that was showing, with its undo history. */
export function swap(next) {
  const before = view?.state;
  if (view) view.setState(next);
  else view = new cm.EditorView({ state: next, parent: document.getElementById("source") });
  return before;
}

export function markLines(marks) {
  const { doc } = view.state;
  const diagnostics = marks.filter(({ line }) => line >= 1).map(({ line, message }) => {
    const { from, to, text } = doc.line(Math.min(line, doc.lines));
    return { from: from + Math.max(text.search(/\S/), 0), to, message, severity: "error" };
  });
  view.dispatch(cm.setDiagnostics(view.state, diagnostics));
}

export function focus(line) {
  const { doc } = view.state;
  if (line) view.dispatch({ selection: { anchor: doc.line(Math.min(line, doc.lines)).to }, scrollIntoView: true });
  view.focus();
}
