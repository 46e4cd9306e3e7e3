/** A minimal model of the documented rules, to compare the gateway with. It imports nothing, and reads the raw config. */

export const DEFAULT_INTENTS = {
  ipoll_push: { required_posture: '#24358' },
  ipoll_push_task: { required_posture: '#24358', require_snaft: true },
  ipoll_pull: { required_posture: '#10000' },
  book: { required_posture: '#24358' },
  look: { required_posture: '#24358' },
};

const FAMILIES = ['', 'aint', 'saint', 'raint', 'waint', 'caint'];
const READS = ['ipoll_pull', 'look'];

export const intentOf = (config, action) => ({ ...DEFAULT_INTENTS[action], ...config.policy.intents[action] });

export const needsBinding = (intent, declared?) =>
  Boolean(intent.require_bound) ||
  intent.required_posture.endsWith('9') ||
  [intent.class, declared].includes('financial');

function postureOf({ config, evidence, granted, now }, { name, action, to, proof }) {
  const live = ({ until }) => now < until;
  const own = evidence.filter((item) => item.about === name && (item.kind === 'lane' || item.to === to));
  const relations = [granted[name] ?? [], own.filter(({ kind }) => kind === 'relation')].flat();
  const covers = ({ intents, messagesOnly }) =>
    (intents.includes(action) || intents.includes('*')) && (!messagesOnly || action.startsWith('ipoll_push'));
  const covering = relations.filter(covers).filter(live);
  const counting = covering.length > 0 ? covering : relations.filter(live);
  const channels = own.filter(({ kind }) => kind === 'channel').filter(live);

  let M = 1;
  if (relations.length > 0) M = relations.some(live) && !relations.some(covers) ? 3 : 6;
  if (covering.length > 0) M = proof === 'bound' ? 9 : 8;
  const R = FAMILIES.indexOf(name.split('.')[1]);
  const C = Math.max(proof === 'challenge' ? 2 : 1, channels.length > 0 ? 3 : 0, ...counting.map((item) => item.C));
  const T = Math.max(0, ...own.filter((item) => item.kind === 'lane' && live(item)).map((item) => item.T));
  return { digits: [R, C, T, config.audit === 'durable' ? 7 : 5, M], scopes: channels.map(({ scope }) => scope) };
}

export function modelVerdict(scenario, request) {
  const { config, revoked, score } = scenario;
  const { name, action, proof, declared, attested } = request;
  if (revoked.has(name)) return { decision: 'reject', posture: '#00000' };
  const intent = intentOf(config, action);
  const { digits, scopes } = postureOf(scenario, request);
  const [R, C, T, A, M] = digits;
  const [, leastC, leastT, leastA, leastM] = [...intent.required_posture.slice(1)].map(Number);
  const classes = [intent.class, declared];
  const ownersScore = config.actors[name].owner ? score : 0;

  const lacks = {
    relation: C < leastC || M < Math.min(leastM, 8),
    snaft: intent.require_snaft && !scopes.includes(intent.snaft_scope ?? 'execute:task'),
    lane: T < leastT && !config.policy.waive_timing,
    airlock: intent.require_airlock && !attested,
    approval: classes.includes('financial') || (classes.includes('schedule_internal') && ownersScore < 60),
  };
  const needs = Object.keys(lacks).filter((need) => lacks[need]);
  const cannotBeMet =
    A < leastA ||
    classes.includes('forbidden') ||
    (intent.families && !intent.families.includes(FAMILIES[R])) ||
    (needsBinding(intent, declared) && proof !== 'bound');
  const posture = `#${digits.join('')}`;
  if (!cannotBeMet && needs.length === 0) return { decision: 'admit', posture };
  if (cannotBeMet || intent.on_shortfall === 'reject' || READS.includes(action)) return { decision: 'reject', posture };
  return { decision: 'hold', posture, needs: needs.sort() };
}
