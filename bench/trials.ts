// The measurements that have no rival: start, reload and the long run.
import { appendFileSync, copyFileSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { UnexpectedAnswers } from '../src/tools/load/generator.js';
import { Tally } from '../src/tools/load/tally.js';
import { signBeforehand, signedRequests } from '../src/tools/load/workload.js';
import { actorYaml, caller, fromActors, PUSHES } from './cast.js';
import type { Surroundings } from './contenders.js';
import { median } from './figures.js';
import { Gateway } from './gateway.js';
import type { Progress } from './progress.js';
import { ADMITTED, type Runner } from './runner.js';
import { residentMegabytes } from './usage.js';

const IDLE_MILLISECONDS = 2000;
const RELOAD = { rate: 200, mostSeconds: 300, marginMilliseconds: 1000 };
const SOAK_STEP_SECONDS = 10;

export interface StartFigures {
  milliseconds: number;
  idleMegabytes: number;
}

export async function measureStart({ lab, agent }: Surroundings, rounds: number): Promise<StartFigures> {
  const starts: number[] = [];
  let idleMegabytes = NaN;
  while (starts.length < rounds) {
    const { child, startMilliseconds } = await Gateway.start(lab, agent.url, {}, { probed: false });
    if (starts.push(startMilliseconds) === rounds) {
      await sleep(IDLE_MILLISECONDS);
      idleMegabytes = residentMegabytes([child.pid]);
    }
    await child.stop();
  }
  return { milliseconds: median(starts), idleMegabytes };
}

export interface ReloadFigures {
  longestPauseMilliseconds: number;
  /** From the change of the file until the new config is in force. */
  seconds: number;
  startSeconds: number;
}

/** Adds an actor to the file under a steady load. The pause is the longest that any request took. */
export async function measureReload({ row, entrant }: Runner, actors: number): Promise<ReloadFigures> {
  const { generator, running } = entrant;
  if (!running.gateway) throw new Error('only a gateway can reload');
  const { configFile, child, startMilliseconds } = running.gateway;
  const [next, newcomer] = [`${configFile}.next`, caller(actors)];
  copyFileSync(configFile, next);
  appendFileSync(next, actorYaml(newcomer), { flush: true });

  const { rate, mostSeconds: seconds, marginMilliseconds } = RELOAD;
  // How long it takes is not known, so each request is signed as it is sent. That is nothing beside a pause.
  const workload = { requests: signedRequests({ ...PUSHES, ...row.traffic }), freshUntil: Infinity };
  const finished = new AbortController();
  const reload = async (): Promise<number> => {
    await sleep(marginMilliseconds / 2);
    const changedAt = performance.now();
    await Promise.all([child.line('"msg":"config reloaded"'), rename(next, configFile)]);
    const took = (performance.now() - changedAt) / 1000;
    await sleep(marginMilliseconds);
    finished.abort();
    return took;
  };
  const [tally, took] = await Promise.all([
    generator.run({ workload, expected: ADMITTED, rate, seconds, signal: finished.signal }),
    reload(),
  ]);
  if (took > seconds) throw new Error(`the reload took ${Math.round(took)} s, and outlasted its load`);
  const greeting = signBeforehand(signedRequests({ ...PUSHES, sender: () => newcomer }), 1);
  await generator.run({ workload: greeting, expected: ADMITTED, rate: 'saturation', seconds: 10 });
  const longestPauseMilliseconds = tally.latency.summary().max / 1000;
  return { longestPauseMilliseconds, seconds: took, startSeconds: startMilliseconds / 1000 };
}

export interface SoakFigures {
  seconds: number;
  requests: number;
  megabytes: number;
  peakMegabytes: number;
  generatorLimited: boolean;
  /** What ended it early. */
  refused?: string;
}

/** One actor at saturation. Proofs would go stale if they were made beforehand, so each is signed as it is sent. */
export async function soak({ lab, agent }: Surroundings, seconds: number, progress: Progress): Promise<SoakFigures> {
  const { child, url } = await Gateway.start(lab, agent.url, {}, { probed: false });
  const [generator, tally] = [lab.generator(url), new Tally()];
  const workload = { requests: signedRequests({ ...PUSHES, sender: fromActors(1) }), freshUntil: Infinity };
  let refused: string | undefined;
  try {
    while (tally.seconds < seconds) {
      progress(`soak: ${Math.round(tally.seconds)}/${seconds} s, ${Math.round(residentMegabytes([child.pid]))} MB`);
      const step = Math.min(SOAK_STEP_SECONDS, Math.ceil(seconds - tally.seconds));
      await generator.run({ workload, expected: ADMITTED, rate: 'saturation', seconds: step }, tally);
    }
  } catch (error) {
    if (!(error instanceof UnexpectedAnswers)) throw error;
    refused = error.message;
  }
  const [megabytes, peakMegabytes] = [residentMegabytes([child.pid]), residentMegabytes([child.pid], 'VmHWM')];
  await child.stop();
  const { requests, generatorLimited } = tally.result();
  return { seconds: tally.seconds, requests, megabytes, peakMegabytes, generatorLimited, refused };
}
