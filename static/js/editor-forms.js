// What the forms for checks, labels, prompts and actions do beyond holding values.
import { append, changed, get, itemPath, onChange, onClick, root, set, setup, state } from "./editor-binding.js";

const FIVE_MINUTES = 300;
const GROUPS = ["all", "any"];
const CONDITIONS = {
  any: () => ({}),
  binary: () => ({ value: state.labels[0]?.passes === false }),
  categorical: () => ({ values: state.labels.filter(({ passes }) => passes === false).map(({ name }) => name) }),
  numeric: () => ({ operator: state.settings.higher_is_better ? "lt" : "gt", value: state.settings.threshold }),
};
const ACTIONS = {
  webhook: () => ({ url: "", secret: newSecret() }),
  slack: () => ({ webhook_url: "" }),
  email: () => ({ email_address: "" }),
  dataset: () => ({ dataset_id: "" }),
  run_behavior: () => ({ judge_ids: [] }),
};

const label = (name, passes) => ({ name, passes, description: "", origin: "" });
const check = (changes) => ({ ...structuredClone(setup.blankCheck), ...changes });
const condition = (kind) => ({ kind, ...CONDITIONS[kind]() });
const parentOf = (path) => path.replace(/\.[^.]+$/, "");
const randomBytes = (count) => [...crypto.getRandomValues(new Uint8Array(count))];
const newId = () => randomBytes(8).map((byte) => byte.toString(16).padStart(2, "0")).join("");
const newSecret = () => `whsec_${btoa(String.fromCharCode(...randomBytes(24)))}`;
const pin = (name) => state.pinned.includes(name) || state.pinned.push(name);

onClick({
  addCheck: (button) => append(`${itemPath(button)}.items`, check()),
  addLabel: () => append("labels", label("", null)),
  combine() {
    state.checks = check({ kind: "all", items: [state.checks] });
    append("checks.items", check());
  },
  addRule: () => append("settings.action_groups", {
    id: newId(),
    name: state.name,
    enabled: true,
    environment_names: [],
    when: condition(state.score_type),
    frequency: { count: 1, window_seconds: FIVE_MINUTES },
    cooldown_seconds: FIVE_MINUTES,
    actions: [],
  }),
  addAction(button) {
    const type = button.value;
    append(`${itemPath(button)}.actions`, { id: newId(), type, enabled: true, config: ACTIONS[type]() });
  },
  makeSecret(button) {
    set(`${itemPath(button)}.config.secret`, newSecret());
    changed("settings.action_groups");
  },
  dropTriggers() {
    state.settings.triggers = null;
    changed("settings.triggers");
  },
});

// A check that is made a group becomes its first item.
onChange(/^checks\..*kind$/, ({ path, before }) => {
  const node = get(parentOf(path));
  if (!GROUPS.includes(node.kind) || node.items.length) return;
  node.items = [{ ...node, kind: GROUPS.includes(before) ? "exists" : before, negated: false, items: [] }];
});

// The names that the templates come with say good or bad, so they go with the verdict. Other names stay with the match.
onChange(/^test\.matchIsGood$/, () => {
  const good = state.test.matchIsGood;
  const stock = state.labels.every(({ name }) => name === "ok" || name === "flagged");
  if (stock) state.labels.sort((a) => ((a.name === "ok") === good ? -1 : 1));
  [state.labels[0].passes, state.labels[1].passes] = [good, !good];
});
onChange(/^labels/, () => showMatch());
const showMatch = () => (state.test.matchIsGood = state.labels[0]?.passes);

onChange(/^labels\.\d/, ({ path }) => (get(parentOf(path)).origin = ""));
onChange(/^labels\.\d+\.name$/, ({ path, before }) => {
  if (state.labels.some(({ name }) => name === before)) return;
  for (const { when } of state.settings.action_groups) {
    if (when.values) when.values = when.values.map((name) => (name === before ? get(path) : name));
  }
});

onChange(/^score_type$/, () => {
  pin("score_type");
  if (state.score_type === "numeric") state.labels = [label("pass", true), label("fail", false)];
  else if (state.code) state.labels = [];
  else if (state.score_type === "binary" && state.labels.length !== 2) state.labels = [label("true", true), label("false", false)];
});
onChange(/^settings\.threshold$/, () => pin("threshold"));
onChange(/^prompt\.m(in|ax)_score$/, () => {
  if (state.origin || state.pinned.includes("threshold")) return;
  state.settings.threshold = (state.prompt.min_score + state.prompt.max_score) / 2;
});
onChange(/^prompt\.(reasoning_level|provider)$/, () => (state.prompt.model = ""));
onChange(/\.when\.kind$/, ({ path }) => set(parentOf(path), condition(get(path))));

// Typing replaces a stored secret's mask instead of adding to it.
root.addEventListener("focusin", ({ target }) => target.matches("[data-secret]") && target.select());

showMatch();
