import { chmodSync, cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { pino } from 'pino';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startGateway } from '../../src/app/start-gateway.js';
import { chainsInFolder } from '../../src/receipts/segments.js';
import { verifyChain } from '../../src/receipts/verify.js';
import { Agent } from '../support/agent.js';
import { stepClock } from '../support/clock.js';
import { scratchFolder } from '../support/files.js';
import { call } from '../support/http.js';
import {
  claimant,
  clientOf,
  documented,
  granted,
  messageOf,
  owner,
  planner,
  REFUND,
  revoked,
  stranger,
} from './cast.js';

const FIXTURES = fileURLToPath(new URL('fixtures', import.meta.url));
const versions = readdirSync(FIXTURES).filter((name) => !name.startsWith('.'));

test('the first release has its fixture', () => {
  expect(versions).toContain('0.1.0');
});

describe.each(versions)('a state folder of version %s', (version) => {
  const facts = JSON.parse(readFileSync(join(FIXTURES, version, 'facts.json'), 'utf8'));

  /** Opens a copy, this many seconds after it was written. */
  async function open(secondsLater: number) {
    const [folder, agent, errors] = [scratchFolder(), await Agent.start(), [] as string[]];
    cpSync(join(FIXTURES, version), folder, { recursive: true });
    // git keeps no file modes.
    chmodSync(join(folder, 'state/gateway.key.json'), 0o600);
    stepClock((facts.writtenAt - Date.now()) / 1000 + secondsLater);
    const gateway = await startGateway(join(folder, 'cortexgate.yaml'), {
      overrides: { upstream: agent.url },
      log: pino({ level: 'error' }, { write: (line) => errors.push(line) }),
    });
    onTestFinished(() => gateway.stop());
    async function expectChainGoesOn() {
      await gateway.stop();
      const { key, head, count } = facts.receipts;
      const chains = chainsInFolder(join(folder, 'state/receipts'));
      const reports = await Promise.all(chains.map((chain) => verifyChain(chain, { publicKey: key, head })));
      expect(reports).toMatchObject([{ firstSeq: 1, problem: undefined }]);
      expect(reports[0]!.lastSeq).toBeGreaterThan(count);
      expect(errors).toEqual([]);
    }
    return { ...clientOf(gateway), url: gateway.url, agent, expectChainGoesOn };
  }

  test('keeps its holds', async () => {
    const { send, admin, push, agent, expectChainGoesOn } = await open(1);
    const read = async (id) => (await send(stranger, 'GET', `/api/cortex/holds/${id}`)).json;
    for (const [status, id] of Object.entries(facts.holds)) {
      expect(await read(id)).toMatchObject({ status });
      expect((await push(stranger, status, {}, { 'idempotency-key': status })).json).toMatchObject({ id, status });
    }
    expect((await read(facts.holds.delivered)).response).toEqual({ status: 200, body: 'taken' });
    await admin('POST', `/holds/${facts.holds.held}/approve`);
    await expect.poll(() => agent.received).toMatchObject([{ body: JSON.stringify(messageOf('held')) }]);

    await admin('POST', `/holds/${facts.heldCall}/approve`);
    const repeated = await send(planner, 'POST', '/mcp', REFUND, { 'mcp-session-id': 'lasting' });
    expect([repeated.status, repeated.headers['cortex-decision']]).toEqual([200, 'admit']);
    await expectChainGoesOn();
  });

  test('keeps its evidence and its spent proofs', async () => {
    const { send, admin, push, url, expectChainGoesOn } = await open(1);
    expect((await call(url, 'GET', '/health', facts.spentProof)).json.code).toBe('replayed_proof');
    expect((await push(stranger)).status).toBe(202);
    expect((await push(granted)).status).toBe(200);
    expect((await push(documented)).status).toBe(200);
    expect((await push(planner, 'work', { poll_type: 'TASK' })).status).toBe(200);
    expect((await push(revoked)).json.code).toBe('bad_proof');
    expect((await push(claimant)).status).toBe(202);
    expect((await send(planner, 'GET', '/team')).json.code).toBe('denied');
    expect((await admin('GET', `/owners/${owner.name}`)).json.sync_score).toBe(72);
    await expectChainGoesOn();
  });

  test('opens years later, when what had a lifetime has ended and the rest has not', async () => {
    const { send, admin, push, agent, expectChainGoesOn } = await open(5 * 365 * 86_400);
    await expect.poll(async () => (await admin('GET', `/holds/${facts.holds.held}`)).json.status).toBe('expired');
    expect((await push(documented)).status).toBe(202);
    expect((await push(planner, 'work', { poll_type: 'TASK' })).json.needs).toEqual(['snaft']);
    expect((await push(revoked)).json.code).toBe('bad_proof');
    expect((await send(planner, 'GET', '/team')).json.code).toBe('denied');
    expect(agent.received).toEqual([]);
    expect((await push(granted)).status).toBe(200);
    await expectChainGoesOn();
  });
});
