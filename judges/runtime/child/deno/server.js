// Loads one TypeScript scorer, then scores each batch that the parent sends. The rows are those of results.py.

import { receive, send } from "./channel.js";
import { embed, Example, JudgevalScorer, llm, ModelError, parent, Skip } from "./sdk.js";

const [SCORED, SKIPPED, FAILED] = [0, 1, 2];
const NO_VALUE = "No value for ";
const JUDGED_FIELDS = { input: "input", actualOutput: "output", expectedOutput: "expected_output" };
const OPTIONAL_FIELDS = ["context", "retrievalContext", "toolsCalled", "expectedTools"];

// A fault in the scorer that we describe ourselves.
class Refusal extends Error {}

let limits, program;
let turn = newTurn(0);

function newTurn(index) {
  return { index, lacking: "", logs: "", printed: 0 };
}

export async function serve(importEntrypoint, givenLimits) {
  limits = givenLimits;
  program = receive();
  prepareGlobals();
  let make;
  try {
    const Scorer = find(await importEntrypoint());
    make = () => {
      const scorer = Object.assign(new Scorer(), program.parameters);
      if (program.threshold !== null && !scorer.strict_mode) Reflect.set(scorer, "threshold", program.threshold);
      return scorer;
    };
    const { name, threshold } = make();
    const loaded = { shape: "typescript", class_name: Scorer.name, name: String(name ?? ""), score_type: "numeric" };
    send({ loaded: { ...loaded, threshold: Number(threshold) } });
  } catch (error) {
    send({ fault: describe(error) });
    return;
  }
  if (program.calls_models) parent.ask = ask;
  for (;;) {
    const { units = [], debug } = receive();
    for (const [index, fields] of units.entries()) {
      turn = newTurn(index);
      let row;
      try {
        row = scored(await make().scoreExample(example(fields)));
      } catch (error) {
        row = unscored(error, debug);
      }
      send({ rows: [[index, ...row, debug ? turn.logs : ""]] });
    }
  }
}

function prepareGlobals() {
  Object.assign(globalThis, { embed, llm, ModelError, Skip });
  for (const name in console) {
    if (typeof console[name] === "function") console[name] = print;
  }
  // A promise that one unit left behind must not end the process during another.
  addEventListener("unhandledrejection", (event) => event.preventDefault());
  addEventListener("error", (event) => event.preventDefault());
  // Otherwise Deno exits when a scorer awaits something that never comes, and that reads as a crash.
  setInterval(() => {}, 2 ** 30);
  for (const name of ["Worker", "localStorage", "sessionStorage", "caches"]) delete globalThis[name];
}

function print(...values) {
  const text = values.map((value) => (typeof value === "string" ? value : Deno.inspect(value))).join(" ") + "\n";
  if (turn.printed < limits.LOG_CHARS) turn.logs += text.slice(0, limits.LOG_CHARS - turn.printed);
  turn.printed += text.length;
  if (turn.printed > limits.PRINTED_CHARS) {
    throw new Refusal(`The evaluator printed more than ${limits.PRINTED_CHARS.toLocaleString("en")} characters.`);
  }
}

function find(module) {
  const isScorer = (value) => typeof value === "function" && (value.prototype instanceof JudgevalScorer || value.prototype?.scoreExample);
  const all = [...new Set(Object.values(module))].filter(isScorer);
  const named = all.filter((value) => value.name === program.class_name);
  const found = named.length ? named : all.filter((base) => !all.some((other) => other.prototype instanceof base));
  if (found.length > 1) {
    throw new Refusal(`There are several evaluators here (${found.map((value) => value.name).join(", ")}). Export one.`);
  }
  if (!found.length || typeof new found[0]().scoreExample !== "function") {
    throw new Refusal("No evaluator found. Export a class that extends JudgevalScorer and has scoreExample(example).");
  }
  return found[0];
}

// Reading a judged field that the unit lacks is a skip. Any other is undefined, and tripping over that is a skip.
for (const name of [...Object.keys(JUDGED_FIELDS), ...OPTIONAL_FIELDS]) {
  Object.defineProperty(Example.prototype, name, {
    get() {
      if (name in JUDGED_FIELDS) throw new Skip(`${NO_VALUE}${JUDGED_FIELDS[name]}.`);
      turn.lacking = name;
    },
    set(value) {
      Object.defineProperty(this, name, { value, writable: true, enumerable: true, configurable: true });
    },
  });
}

function example(fields) {
  const made = new Example();
  for (const [name, value] of Object.entries(fields)) {
    made[name.replace(/(?<=[a-z])_([a-z])/g, (_, letter) => letter.toUpperCase())] = value;
  }
  return made;
}

function scored(data) {
  if (data?.error) throw new Refusal(String(data.error));
  const score = typeof data?.score === "boolean" ? Number(data.score) : data?.score;
  if (typeof score !== "number") throw new Refusal("scoreExample() must return ScorerData with a number as its score.");
  if (!Number.isFinite(score)) throw new Refusal(`The score is ${score}, which is not a finite number.`);
  const metadata = { ...data.additional_metadata };
  if (data.verbose_logs) metadata.verbose_logs = String(data.verbose_logs).slice(0, limits.LOG_CHARS);
  const json = Object.keys(metadata).length ? JSON.stringify(metadata) : "";
  if (json.length > limits.METADATA_CHARS) {
    throw new Refusal(`The result's metadata is over the limit of ${limits.METADATA_CHARS.toLocaleString("en")} characters.`);
  }
  if (data.success && typeof data.success !== "boolean" && typeof data.success !== "number") {
    throw new Refusal(`success must be true or false, not of the type ${typeof data.success}.`);
  }
  const passed = data.success == null ? null : Boolean(data.success);
  return [SCORED, null, score, passed, capped(data.reason ?? ""), json];
}

function unscored(error, debug) {
  // The documented way to write a scorer catches every error, even the one that means a skip.
  if (error instanceof Skip || (error instanceof Refusal && error.message.includes(NO_VALUE))) return skipped(error.message);
  const { message, ...place } = describe(error);
  if (debug && !(error instanceof Refusal)) {
    const lines = capped(error?.stack ?? message).replaceAll(folderUrl(), "").split("\n");
    turn.logs += lines.filter((line) => !line.includes(".judgeweb/")).join("\n") + "\n";
  }
  if (turn.lacking && /\bundefined\b/.test(message)) return skipped(`${NO_VALUE}${turn.lacking}.`);
  return [FAILED, null, null, null, message, place.file ? JSON.stringify(place) : ""];
}

function skipped(reason) {
  return [SKIPPED, null, null, null, capped(reason || "Skipped."), ""];
}

function describe(error) {
  const text = error instanceof Refusal ? error.message : error instanceof Error ? `${error.name}: ${error.message}` : Deno.inspect(error);
  const message = capped(text.replaceAll(folderUrl(), ""));
  const trail = capped(error?.stack ?? "").replaceAll(folderUrl(), "\0");
  for (const [, path, line] of trail.matchAll(/\0([^\s:]+):(\d+):\d+/g)) {
    const file = decodeURIComponent(path);
    if (program.names.includes(file)) return { message, file, line: Number(line) };
  }
  return { message };
}

function folderUrl() {
  return new URL("..", import.meta.url).href;
}

function capped(text) {
  return String(text).slice(0, limits.EXPLANATION_CHARS + 1);
}

// Questions asked together, as under Promise.all, are all sent before we wait for any answer.
const answers = new Map();
let questions = 0;

async function ask(question) {
  const number = questions++;
  if (!send({ ask: { number, unit: turn.index, ...question } }, limits.REPLY_BYTES)) {
    throw new ModelError(`The request is over the limit of ${limits.REPLY_BYTES / 2 ** 20} MB.`);
  }
  await null;
  while (!answers.has(number)) {
    const reply = receive();
    answers.set(reply.answer, reply);
  }
  const { error, value } = answers.get(number);
  answers.delete(number);
  if (error !== undefined) throw new ModelError(error);
  return value;
}
