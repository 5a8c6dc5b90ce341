import { JudgevalScorer } from "@judgment/sdk";
import { Example, ScorerData } from "@judgment/sdk/data";

const APOLOGY = /\b(sorry|apologi[sz]e|apologies)\b/gi;

export class FewApologies extends JudgevalScorer {
  constructor(threshold: number = 0.5) {
    super("Few apologies", threshold);
  }

  async scoreExample(example: Example): Promise<ScorerData> {
    const apologies = example.actualOutput.match(APOLOGY)?.length ?? 0;
    this.score = 1 / (1 + apologies);

    return {
      name: this.name,
      threshold: this.threshold,
      score: this.score,
      success: this.successCheck(),
      reason: `Apologies in the output: ${apologies}.`,
    };
  }
}
