import { appendFileSync, copyFileSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { signBeforehand, signedRequests } from '../src/tools/load/workload.js';
import { caller, DEFAULT_TRAFFIC } from './actors.js';
import { actorYaml } from './config.js';
import type { Runner } from './runner.js';
import { ADMITTED } from './scenarios.js';
import { residentMegabytes } from './usage.js';

const RELOAD = { rate: 200, maxSeconds: 300, marginMilliseconds: 1000 };

export interface ReloadFigures {
  longestPauseMilliseconds: number;
  /** The time from the change of the file until the new config is in force. */
  seconds: number;
  startSeconds: number;
  /** The most that was ever resident, with no limit on memory. */
  peakMegabytes: number;
}

/** Adds an actor to the config file under a steady load. The pause is the longest latency of any request. */
export async function measureReload({ scenario, proxy }: Runner, actors: number): Promise<ReloadFigures> {
  const { generator, server } = proxy;
  if (!server.gateway) throw new Error('only a gateway can reload');
  const { configFile, child, startMilliseconds } = server.gateway;
  const [next, newActor] = [`${configFile}.next`, caller(actors)];
  copyFileSync(configFile, next);
  appendFileSync(next, actorYaml(newActor), { flush: true });

  const { rate, maxSeconds: seconds, marginMilliseconds } = RELOAD;
  // The reload's duration is unknown, so each request is signed as it is sent. That cost is tiny next to a pause.
  const workload = { requests: signedRequests({ ...DEFAULT_TRAFFIC, ...scenario.traffic }), freshUntil: Infinity };
  const finished = new AbortController();
  const reload = async (): Promise<number> => {
    await sleep(marginMilliseconds / 2);
    const changedAt = performance.now();
    await Promise.all([child.waitForLine('"msg":"config reloaded"'), rename(next, configFile)]);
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
  const fromNewActor = signBeforehand(signedRequests({ ...DEFAULT_TRAFFIC, sender: () => newActor }), 1);
  await generator.run({ workload: fromNewActor, expected: ADMITTED, rate: 'saturation', seconds: 10 });
  const longestPauseMilliseconds = tally.latency.summary().max / 1000;
  const peakMegabytes = residentMegabytes([child.pid], 'VmHWM');
  return { longestPauseMilliseconds, peakMegabytes, seconds: took, startSeconds: startMilliseconds / 1000 };
}
