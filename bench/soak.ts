import { UnexpectedResponses } from '../src/tools/load/generator.js';
import { Tally } from '../src/tools/load/tally.js';
import { signedRequests } from '../src/tools/load/workload.js';
import { DEFAULT_TRAFFIC, fromActors } from './actors.js';
import type { Backends } from './backends.js';
import { Gateway } from './gateway.js';
import type { Progress } from './progress.js';
import { ADMITTED } from './scenarios.js';
import { residentMegabytes } from './usage.js';

const SOAK_STEP_SECONDS = 10;

export interface SoakFigures {
  seconds: number;
  requests: number;
  megabytes: number;
  peakMegabytes: number;
  generatorLimited: boolean;
  /** The unexpected responses that ended the soak early, if there were any. */
  refused?: string;
}

/** Saturates a new gateway from one actor. Each request is signed as it is sent, since earlier proofs would go stale. */
export async function soak({ harness, agent }: Backends, seconds: number, progress: Progress): Promise<SoakFigures> {
  const { child, url } = await Gateway.start(harness, agent.url);
  const [generator, tally] = [harness.generator(url), new Tally()];
  const workload = { requests: signedRequests({ ...DEFAULT_TRAFFIC, sender: fromActors(1) }), freshUntil: Infinity };
  let refused: string | undefined;
  try {
    while (tally.seconds < seconds) {
      progress(`soak: ${Math.round(tally.seconds)}/${seconds} s, ${Math.round(residentMegabytes([child.pid]))} MB`);
      const step = Math.min(SOAK_STEP_SECONDS, Math.ceil(seconds - tally.seconds));
      await generator.run({ workload, expected: ADMITTED, rate: 'saturation', seconds: step }, tally);
    }
  } catch (error) {
    if (!(error instanceof UnexpectedResponses)) throw error;
    refused = error.message;
  }
  const [megabytes, peakMegabytes] = [residentMegabytes([child.pid]), residentMegabytes([child.pid], 'VmHWM')];
  await child.stop();
  const { requests, generatorLimited } = tally.result();
  return { seconds: tally.seconds, requests, megabytes, peakMegabytes, generatorLimited, refused };
}
