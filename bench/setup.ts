// Starts the proxies that the chosen scenarios need, and warms them up.
import { type Backends, NotInstalled } from './backends.js';
import type { Progress } from './progress.js';
import { defineProxies, type ProxyName } from './proxies.js';
import { Runner } from './runner.js';
import { RunningProxy } from './running-proxy.js';
import { defineScenarios, type Scenario, type ScenarioName } from './scenarios.js';

/** A process that has been idle needs a second, shorter warm-up, because V8 shrinks its young generation. */
const REWARM_REQUESTS = 2000;

export type Runners = ReadonlyMap<ScenarioName, Runner>;

export interface StartedScenarios {
  runners: Runners;
  proxies: RunningProxy[];
  /** The scenarios that cannot run on this machine, each with its reason. */
  skipped: string[];
}

export async function startScenarios(
  backends: Backends,
  names: ReadonlySet<ScenarioName>,
  manyActors: number,
  progress: Progress,
): Promise<StartedScenarios> {
  const definitions = defineProxies(backends, manyActors);
  const all = Object.entries(defineScenarios(manyActors)) as [ScenarioName, Scenario][];
  const scenarios = all.filter(([name]) => names.has(name));
  const proxies = new Map<ProxyName, RunningProxy>();
  const runners = new Map<ScenarioName, Runner>();
  const skipped: string[] = [];
  for (const [index, [name, scenario]] of scenarios.entries()) {
    progress(`starting ${index + 1}/${scenarios.length}: ${scenario.title}`);
    const definition = definitions[scenario.proxy];
    let proxy = proxies.get(scenario.proxy);

    try {
      if (!proxy) {
        proxy = new RunningProxy(backends.harness, definition, await definition.start());
        proxies.set(scenario.proxy, proxy);
        await proxy.requireVerification();
      }
    } catch (error) {
      if (!(error instanceof NotInstalled)) throw error;
      skipped.push(`${scenario.title} (${error.message})`);
      continue;
    }
    runners.set(name, new Runner(scenario, proxy));
  }
  return { runners, proxies: [...proxies.values()], skipped };
}

/** Warms up the cold processes first, and then all of them briefly, so that none has been idle for long. */
export async function warmUp(names: readonly ScenarioName[], runners: Runners, maxRequests = Infinity): Promise<void> {
  const wanted = names.flatMap((name) => runners.get(name) ?? []);
  // Concurrently, so that one proxy works while the requests for another are signed.
  await Promise.all(
    wanted.map(async (runner) => {
      const { proxy } = runner;
      if (proxy.warmed) return;
      proxy.warmed = true;
      await runner.warmUp(Math.min(proxy.definition.warmUpRequests - REWARM_REQUESTS, maxRequests));
    }),
  );
  for (const runner of wanted) {
    await runner.warmUp(Math.min(runner.proxy.definition.warmUpRequests, REWARM_REQUESTS, maxRequests));
  }
}
