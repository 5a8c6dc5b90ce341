// What the editor pages use of CodeMirror. Colours come from the stylesheet, through classHighlighter's tok-* classes.
export {
  acceptCompletion, autocompletion, closeBrackets, closeBracketsKeymap, completeFromList, completionKeymap,
  completionStatus, snippetCompletion, startCompletion,
} from "@codemirror/autocomplete";
export { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
export { javascript, typescriptLanguage } from "@codemirror/lang-javascript";
export { json, jsonParseLinter } from "@codemirror/lang-json";
export { python, pythonLanguage } from "@codemirror/lang-python";
export { bracketMatching, indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
export { linter, lintGutter, lintKeymap, setDiagnostics } from "@codemirror/lint";
export { highlightSelectionMatches, searchKeymap } from "@codemirror/search";
export { Compartment, EditorSelection, EditorState, Prec } from "@codemirror/state";
export {
  Decoration, drawSelection, EditorView, highlightActiveLine, highlightActiveLineGutter, highlightSpecialChars,
  keymap, lineNumbers, MatchDecorator, placeholder, ViewPlugin,
} from "@codemirror/view";
export { classHighlighter } from "@lezer/highlight";
