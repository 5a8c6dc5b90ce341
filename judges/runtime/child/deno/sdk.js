// Stand-ins for what TypeScript scorers import from Judgment's SDK, and the functions that ask a model.

export class JudgevalScorer {
  constructor(
    type,
    threshold = 0.5,
    additional_metadata = undefined,
    include_reason = true,
    async_mode = true,
    strict_mode = false,
    verbose_mode = true,
  ) {
    if (!(threshold >= 0 && threshold <= 1)) {
      throw new RangeError(`The threshold must be between 0 and 1, not ${threshold}.`);
    }
    this.type = this.scoreType = this.score_type = type;
    this.threshold = strict_mode ? 1 : threshold;
    this.additional_metadata = additional_metadata;
    this.include_reason = include_reason;
    this.async_mode = async_mode;
    this.strict_mode = strict_mode;
    this.verbose_mode = verbose_mode;
  }

  get name() {
    return this.type;
  }

  successCheck() {
    return this._successCheck();
  }

  _successCheck() {
    return this.error == null && this.score != null && this.score >= this.threshold;
  }
}

export class Example {
  constructor(fields = {}) {
    Object.assign(this, fields);
  }
}

// A type in the SDK. It exists here so that importing it without `type` works.
export class ScorerData {}

export class ModelError extends Error {
  name = "ModelError";
}

// Thrown by a scorer that does not apply to this unit.
export class Skip extends Error {}

export const parent = {
  ask() {
    throw new ModelError("Call llm() and embed() by those names, and while scoring a unit rather than on import.");
  },
};

export async function llm(prompt, { system = null, level = "lite" } = {}) {
  requireText("llm", [prompt, system ?? ""]);
  if (!["lite", "normal", "high"].includes(level)) throw new RangeError("level must be lite, normal or high");
  return await parent.ask({ prompt, system, level });
}

export async function embed(texts) {
  if (!Array.isArray(texts)) return (await embed([texts]))[0];
  requireText("embed", texts);
  return texts.length ? await parent.ask({ texts }) : [];
}

function requireText(name, values) {
  for (const value of values) {
    if (typeof value !== "string") throw new TypeError(`${name}() takes text, not ${value == null ? value : typeof value}`);
  }
}
