import { setTimeout as sleep } from 'node:timers/promises';
import type { Backends } from './backends.js';
import { median } from './figures.js';
import { Gateway } from './gateway.js';
import { residentMegabytes } from './usage.js';

const IDLE_MILLISECONDS = 2000;

export interface StartFigures {
  milliseconds: number;
  idleMegabytes: number;
}

/** Starts a gateway once per round for the median start time, and reads the idle memory of the last one. */
export async function measureStart({ harness, agent }: Backends, rounds: number): Promise<StartFigures> {
  const starts: number[] = [];
  let idleMegabytes = NaN;
  while (starts.length < rounds) {
    const { child, startMilliseconds } = await Gateway.start(harness, agent.url);
    if (starts.push(startMilliseconds) === rounds) {
      await sleep(IDLE_MILLISECONDS);
      idleMegabytes = residentMegabytes([child.pid]);
    }
    await child.stop();
  }
  return { milliseconds: median(starts), idleMegabytes };
}
