import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { parseSnapshot } from '../../../src/config/snapshot.js';
import { readCaseFile } from '../../../src/tools/policy/case-file.js';
import { runCases } from '../../../src/tools/policy/run-cases.js';
import { cliIn } from '../../cli/support.js';
import { planner, stranger } from '../../support/actors.js';
import { scratchFolder } from '../../support/files.js';

const shipped = (name) => fileURLToPath(new URL(`../../../config/${name}`, import.meta.url));

function casesOf(cases) {
  const file = join(scratchFolder(), 'cases.yaml');
  writeFileSync(file, JSON.stringify({ cases }));
  return readCaseFile(file);
}

test('the shipped cases pass under the shipped policy, and fail under a stricter one', async () => {
  const { run, json, folder } = cliIn(scratchFolder());
  expect(await json('policy test', shipped('policy-tests.yaml'))).toMatchObject({ exit: 0, missed: 0 });
  const stricter = readFileSync(shipped('cortexgate.yaml'), 'utf8').replace(
    'waive_timing: true',
    'waive_timing: false',
  );
  writeFileSync(join(folder, 'stricter.yaml'), stricter);
  const { code, stdout } = await run('policy test --config stricter.yaml', shipped('policy-tests.yaml'));
  expect(stdout).toMatch(
    /MISS a relation admits a message\n.*policy-tests.yaml:\d+: .*expected decision admit, got reject/,
  );
  expect(code).toBe(7);
});

test('a case has the evidence of the config, and its own', async () => {
  const config = {
    name: 'worker',
    upstream: 'http://127.0.0.1:1',
    proofs: ['rfc9421'],
    owners: { ops: { public_key: stranger.publicKey } },
    actors: {
      planner: { public_key: planner.publicKey, owner: 'ops', relation: { intents: '*', expires: '2099-01-01' } },
    },
    policy: {
      waive_timing: true,
      intents: { book: { class: 'schedule_internal' } },
      routes: [{ path: '/book', action: 'book' }],
    },
  };
  const cases = [
    { expect: { decision: 'hold', needs: 'approval' } },
    { evidence: { sync_score: 60 }, expect: 'admit' },
    { evidence: { sync_score: 60 }, at: '2099-01-02', expect: { decision: 'hold', needs: 'relation' } },
    {
      evidence: { overrides: [{ class: 'schedule_internal', tier: 'never' }] },
      expect: { decision: 'reject', code: 'denied' },
    },
    { proof: 'jis', expect: { decision: 'reject', code: 'malformed_proof' } },
    { evidence: { lane: 3 }, expect: { decision: 'hold', posture: '#14058' } },
  ].map((given) => ({ name: 'case', actor: 'planner', request: { path: '/book', body: {} }, ...given }));
  const results = await runCases(parseSnapshot('c.yaml', JSON.stringify(config)), casesOf(cases));
  expect(results.map(({ miss }) => miss)).toEqual(cases.map(() => undefined));
});

test('a file that would check nothing is refused', () => {
  expect(() => casesOf([])).toThrow(/at least one case/);
  expect(() => casesOf([{ name: 'x', request: { path: '/' }, expect: { decision: 'admit', postur: '1' } }])).toThrow(
    /unknown key/,
  );
});
