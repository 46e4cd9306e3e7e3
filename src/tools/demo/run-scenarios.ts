import type { DemoEnvironment } from './environment.js';
import { draft, meeting, payment } from './scenarios/autonomy.js';
import { forged, replayed } from './scenarios/bad-proofs.js';
import { admitted, attested, consent, stranger } from './scenarios/messages.js';
import { receipts } from './scenarios/receipts.js';
import type { Scenario } from './steps.js';

const SCENARIOS: Scenario[] = [
  admitted,
  attested,
  forged,
  replayed,
  stranger,
  consent,
  meeting,
  draft,
  payment,
  receipts,
];

/** Throws at the first unexpected outcome. */
export async function runScenarios(demo: DemoEnvironment): Promise<void> {
  demo.print(`A gateway at ${demo.gateway.url} guards ${demo.keys.worker.name}, an agent at ${demo.agent.url}.`);
  for (const [index, scenario] of SCENARIOS.entries()) {
    demo.print('', `${index + 1}. ${scenario.title}`);
    await scenario.run(demo);
  }
}
