import { expect, test } from 'vitest';
import { Refusal } from '../../src/core/refusal.js';
import { planner, stranger } from '../support/actors.js';
import { call } from '../support/http.js';
import { messageFrom, PUSH } from '../support/rig.js';
import { agentPod, injected, localConfig } from './pods.js';
import { runSidecar } from './processes.js';
import { ALERT_QUERIES, PANEL_QUERIES, VARIABLE_QUERIES } from './queries.js';
import { Agent } from '../support/agent.js';

const all = (text: string, pattern: RegExp) => [...text.matchAll(pattern)];

/** Lists the metrics and labels of a query that the scrape lacks. Prometheus adds `up`, `job` and `instance`. */
function unknownIn(query: string, scrape: string) {
  const series = all(`${scrape}\nup 1`, /^(\w+)(\{.*\})? /gm);
  const grouped = all(query, /by \((.*?)\)/g).flatMap(([, labels]) => labels!.split(', '));
  const selectors = all(query.replace(/by \(.*?\)|\[.*?\]/g, ''), /\b([a-z]\w+)\b(?! *\()(\{.*?\})?/g);
  expect(selectors, query).not.toEqual([]);
  return selectors.flatMap(([, metric, matchers = '']) => {
    const found = series.filter(([, name]) => name === metric).map(([, , labels = '']) => labels);
    if (found.length === 0) return [metric];
    const pairs = all(matchers, /(\w+)=~?"(.*?)"/g).flatMap(([, label, values]) =>
      values!.split('|').map((value) => [label!, value] as const),
    );
    const isCode = (label, value) => label === 'code' && new Refusal(value, '').status >= 400;
    return [
      ...grouped.map((label) => `${label}=`),
      ...pairs.map(([label, value]) => (isCode(label, value) ? 'code=' : `${label}="${value}"`)),
    ].filter((wanted) => !/^(job|instance)=/.test(wanted) && !found.some((labels) => labels.includes(wanted)));
  });
}

test('every query of the dashboard and the alerts names metrics, labels and values that a gateway exposes', async () => {
  const agent = await Agent.start();
  const actors = {
    [planner.name]: { public_key: planner.publicKey, relation: { intents: ['*'] } },
    [stranger.name]: { public_key: stranger.publicKey },
  };
  const objects = { 'worker-config': { 'cortexgate.yaml': localConfig({ actors }) } };
  const { ready } = await runSidecar(injected(agentPod({ port: String(agent.port) })), objects, ['127.0.0.1']);
  const push = async (actor, headers = actor.jis()) =>
    (await call(ready.url, 'POST', PUSH, headers, messageFrom(actor))).status;
  expect([await push(planner), await push(stranger), await push(planner, {})]).toEqual([200, 202, 401]);
  agent.close();
  expect(await push(planner)).toBe(502);
  const { text } = await call(ready.adminUrl, 'GET', '/metrics');

  // Only a sidecar with an identity has the other metrics, and the system test of the mesh checks them.
  const queries = [...PANEL_QUERIES, ...ALERT_QUERIES, ...VARIABLE_QUERIES].filter(
    (query) => !query.includes('_identity_'),
  );
  expect(queries.flatMap((query) => unknownIn(query, text))).toEqual([]);
  expect(unknownIn('sum by (actor) (cortexgate_decisions_total{code="nope"}) / cortexgate_nothing', text)).toEqual([
    'actor=',
    'code="nope"',
    'cortexgate_nothing',
  ]);
});
