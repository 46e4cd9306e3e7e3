import { appendFileSync, chmodSync, cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { pino } from 'pino';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { startGateway } from '../../src/app/start-gateway.js';
import { cliIn } from '../cli/support.js';
import { Agent } from '../support/agent.js';
import { stepClock } from '../support/clock.js';
import { scratchFolder } from '../support/files.js';
import { call } from '../support/http.js';
import { applicant, approved, browser, claimant, clientOf, colleague, dismissed, documented } from './support.js';
import { granted, messageOf, operator, owner, PING, planner, refund, revoked } from './support.js';
import { SESSION, stranger, worker } from './support.js';

const FIXTURES = fileURLToPath(new URL('fixtures', import.meta.url));
const VERSIONS = readdirSync(FIXTURES).filter((name) => !name.startsWith('.'));
const TASK = { poll_type: 'TASK' };

/** Loads a dump that was written at `writtenAt`, and returns the URL of the database. */
type LoadDump = (sql: string, writtenAt: number) => Promise<string>;

const readFacts = (fixture: string) => JSON.parse(readFileSync(join(fixture, 'facts.json'), 'utf8'));

/** Starts a gateway on a copy of a fixture, with the clock set to this many seconds after the fixture was written. */
async function openCopy(fixture: string, secondsLater: number, loadDump?: LoadDump, moreConfig = '') {
  const { writtenAt, receipts } = readFacts(fixture);
  const [folder, agent, webhook, errors] = [scratchFolder(), await Agent.start(), await Agent.start(), [] as string[]];
  cpSync(fixture, folder, { recursive: true });
  appendFileSync(join(folder, 'cortexgate.yaml'), moreConfig);
  // git keeps no file modes.
  chmodSync(join(folder, 'state/gateway.key.json'), 0o600);
  vi.stubEnv('FIXTURE_UPSTREAM', agent.url);
  vi.stubEnv('FIXTURE_WEBHOOK', webhook.url);
  vi.stubEnv('FIXTURE_DATABASE', await loadDump?.(readFileSync(join(fixture, 'database.sql'), 'utf8'), writtenAt));
  onTestFinished(() => void vi.unstubAllEnvs());
  stepClock((writtenAt - Date.now()) / 1000 + secondsLater);
  const gateway = await startGateway(join(folder, 'cortexgate.yaml'), {
    log: pino({ level: 'error' }, { write: (line) => errors.push(line) }),
  });
  onTestFinished(() => gateway.stop());

  async function expectChainContinues() {
    await gateway.stop();
    for (const source of loadDump ? ['', ' --state state'] : ['']) {
      const expected = [`--public-key=${receipts.key}`, `--head=${receipts.head}`];
      const result = await cliIn(folder).json(`receipts verify${source}`, ...expected);
      expect(result).toMatchObject({ exit: 0, verified: true, chains: [{ firstSeq: 1 }] });
      expect(result.chains[0].lastSeq).toBeGreaterThan(receipts.count);
    }
    expect(errors).toEqual([]);
  }
  return {
    ...clientOf(gateway),
    url: gateway.url,
    adminUrl: gateway.adminUrl,
    folder,
    agent,
    webhook,
    expectChainContinues,
  };
}

/** Waiting holds are decided again at the start, which puts a reason that began with digits into today's words. */
function afterReview(view: object) {
  return JSON.parse(JSON.stringify(view), (_key, value) => {
    const cause = value?.status === 'held' && /^C1 is below C4 and M1 is below M8: (.+)/.exec(value.reason)?.[1];
    return cause ? { ...value, reason: expect.stringContaining(cause), version: expect.any(Number) } : value;
  });
}

/** The tests that the state of every release must pass, on either store. */
export function describeFixtures(store: 'sqlite' | 'postgres', loadDump?: LoadDump) {
  test('the first release has its fixture', () => {
    expect(VERSIONS).toContain('0.1.0');
  });

  describe.each(VERSIONS)(`the ${store} state of version %s`, (version) => {
    const fixture = join(FIXTURES, version, store);
    const facts = readFacts(fixture);
    const open = (secondsLater: number) => openCopy(fixture, secondsLater, loadDump);

    test('reads through the admin API as it did then', async () => {
      const { admin, push, expectChainContinues } = await open(1);
      for (const [path, view] of Object.entries<object>(facts.views))
        expect((await admin('GET', path)).json, path).toMatchObject(afterReview(view));
      expect((await push(colleague)).status).toBe(200);
      await expectChainContinues();
    });

    test('is searched whole, and its history stays with the owner that an agent had at the upgrade', async () => {
      const { admin, send, folder } = await open(1);
      const { receipts } = (await admin('GET', `/receipts?order=oldest&limit=${facts.receipts.count}`)).json;
      expect(receipts.filter(({ explanation }) => /^\w.*[.\w]$/.test(explanation))).toHaveLength(facts.receipts.count);
      expect(JSON.stringify(receipts)).not.toContain('undefined');
      const { holds } = (await admin('GET', `/holds?actor=${planner.name}&status=held`)).json;
      const { steps } = (await admin('GET', `/holds/${holds[0].id}`)).json;
      expect(steps).toMatchObject([{ step: 'held', needs: ['approval'] }]);

      const ofOwner = async () => (await send(owner, 'GET', '/admin/receipts?event=decision')).json.receipts;
      const before = await ofOwner();
      expect(new Set(before.map(({ actor }) => actor))).toEqual(new Set([planner.name]));
      const file = join(folder, 'cortexgate.yaml');
      const moved = readFileSync(file, 'utf8').replace(`    owner: ${owner.name}\n`, '');
      writeFileSync(file, moved.replace(`  ${stranger.name}:\n`, `$&    owner: ${owner.name}\n`));
      expect((await admin('POST', '/reload')).status).toBe(200);
      expect((await send(owner, 'GET', '/admin/actors')).json.actors).toMatchObject([{ agent: stranger.name }]);
      expect(await ofOwner()).toEqual(before);
      for (const [who, isShown] of [
        [operator, true],
        [owner, false],
      ] as const) {
        const rejected = await send(who, 'GET', `/admin/holds?actor=${stranger.name}&status=rejected`);
        expect(rejected.json.holds.length > 0).toBe(isShown);
      }
    });

    test('keeps its holds, and delivers the one that was released', async () => {
      const { send, admin, push, agent, expectChainContinues } = await open(1);
      const read = async (id) => (await send(stranger, 'GET', `/api/cortex/holds/${id}`)).json;
      const { released, ...others } = facts.holds;
      for (const [status, id] of Object.entries(others)) {
        expect(await read(id)).toMatchObject({ status });
        expect((await push(stranger, status, {}, { 'idempotency-key': status })).json).toMatchObject({ id, status });
      }
      expect((await read(facts.holds.delivered)).response).toEqual({ status: 200, body: 'taken' });
      await expect.poll(() => read(released)).toMatchObject({ status: 'delivered' });
      await admin('POST', `/holds/${facts.holds.held}/approve`);
      const deliveries = ['released', 'held'].map((status) => ({
        body: JSON.stringify(messageOf(status)),
        headers: { 'idempotency-key': facts.holds[status], 'cortex-actor': stranger.name },
      }));
      await expect.poll(() => agent.received).toMatchObject(deliveries);
      await expectChainContinues();
    });

    test('takes a mailbox, in which its holds arrive under their ids', async () => {
      const { send, admin, push, agent, expectChainContinues } = await openCopy(
        fixture,
        1,
        loadDump,
        'mailbox: true\n',
      );
      const unread = async (actor) => (await send(actor, 'GET', `/api/ipoll/pull/${actor.name}`)).json.polls;
      await expect.poll(() => unread(worker)).toHaveLength(1);
      const pushed = (await push(colleague, 'new')).json.id;
      await admin('POST', `/holds/${facts.holds.held}/approve`);
      await expect
        .poll(() => unread(worker))
        .toMatchObject([
          { id: facts.holds.released, content: 'released', from_agent: stranger.name },
          { id: pushed, content: 'new' },
          { id: facts.holds.held, content: 'held' },
        ]);
      await send(worker, 'POST', '/api/ipoll/respond', { poll_id: facts.holds.held, response: 'done' });
      expect(await unread(stranger)).toMatchObject([{ content: 'done' }]);
      expect(agent.received).toEqual([]);
      await expectChainContinues();
    });

    test('keeps its MCP session, its held call and its pass', async () => {
      const { send, admin, expectChainContinues } = await open(1);
      const repeat = async (sum) => {
        const { status, headers } = await send(planner, 'POST', '/mcp', refund(sum), SESSION);
        return [status, headers['cortex-decision']];
      };
      expect((await send(planner, 'POST', '/mcp', PING, SESSION)).status).toBe(200);
      expect((await send(colleague, 'POST', '/mcp', PING, SESSION)).status).toBe(404);
      expect(await repeat(6)).toEqual([200, 'admit']);
      expect(await repeat(6)).toEqual([200, 'hold']);
      await admin('POST', `/holds/${facts.heldCall}/approve`);
      expect(await repeat(5)).toEqual([200, 'admit']);
      await expectChainContinues();
    });

    test('keeps its evidence', async () => {
      const { send, admin, push, expectChainContinues } = await open(1);
      for (const actor of [stranger, dismissed, claimant]) expect((await push(actor)).status, actor.name).toBe(202);
      for (const actor of [granted, approved, documented]) expect((await push(actor)).status, actor.name).toBe(200);
      expect((await push(revoked)).json.code).toBe('bad_proof');
      expect(await push(planner, 'work', TASK)).toMatchObject({ status: 200, headers: { 'cortex-posture': '#14359' } });
      expect((await send(worker, 'POST', `/api/snaft/accept/${facts.proposal}`)).json.status).toBe('open');
      expect((await send(applicant, 'POST', '/api/ains/claim/complete')).json.status).toBe('active');
      expect((await send(planner, 'GET', '/team')).json.code).toBe('denied');
      expect((await admin('GET', `/owners/${owner.name}`)).json.sync_score).toBe(72);
      await expectChainContinues();
    });

    test('remembers which proofs, attestations and rate limits were used', async () => {
      const { send, url, expectChainContinues } = await open(1);
      const twice = async (request) => [(await request()).status, (await request()).status];
      expect((await call(url, 'GET', '/health', facts.spentProof)).json.code).toBe('replayed_proof');
      expect((await send(planner, 'POST', '/api/cortex/evidence', facts.spentAirlock)).json.code).toBe('denied');
      expect(await twice(() => send(planner, 'POST', '/api/airlock/run', { run: 'attested' }))).toEqual([200, 202]);
      expect(await twice(() => send(planner, 'GET', '/limited'))).toEqual([200, 429]);
      await expectChainContinues();
    });

    test('keeps its secrets and its console sign-in, and sends the notifications that were waiting', async () => {
      const { admin, url, adminUrl, webhook, expectChainContinues } = await open(1);
      expect((await admin('GET', '/me')).json.notification_key).toBe(facts.notification.key);
      const challenged = await call(url, 'GET', '/health', stranger.jis(facts.challenge));
      expect(challenged.headers['cortex-posture']).toBe('#12051');
      const proof = browser.rfc9421('GET', '/admin/me', '', { keyid: facts.signIn });
      expect((await call(adminUrl, 'GET', '/admin/me', proof)).json.name).toBe(operator.name);
      const notifications = () => webhook.received.map(({ body }) => JSON.parse(body));
      const announcedHolds = () => notifications().flatMap(({ events }) => events.map(({ hold }) => hold));
      await expect.poll(announcedHolds).toEqual([facts.heldCall, facts.pass]);
      expect(notifications()[0].id).toBe(facts.notification.id);
      await expectChainContinues();
    });

    test('opens years later, when what had a lifetime has ended and the rest has not', async () => {
      const { send, admin, push, agent, expectChainContinues } = await open(5 * 365 * 86_400);
      const statusOf = async (id) => (await admin('GET', `/holds/${id}`)).json.status;
      const pending = [facts.holds.held, facts.holds.released, facts.pass];
      await expect.poll(() => Promise.all(pending.map(statusOf))).toEqual(['expired', 'failed', 'expired']);
      for (const actor of [documented, approved, dismissed]) expect((await push(actor)).status, actor.name).toBe(202);
      expect((await push(planner, 'work', TASK)).json.needs).toEqual(['snaft']);
      expect((await push(revoked)).json.code).toBe('bad_proof');
      expect((await send(planner, 'GET', '/team')).json.code).toBe('denied');
      expect(agent.received).toEqual([]);
      expect((await push(granted)).status).toBe(200);
      await expectChainContinues();
    });
  });
}
