import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseName, requireName } from '../../src/core/names.js';
import { ACTIVE_CLAIMS } from '../../src/evidence/claims/records.js';
import { Actor } from '../support/actors.js';
import { claim, pullStatus, startClaim } from '../support/claimants.js';
import { Rig } from '../support/rig.js';

const MISREAD = ['plan.aintner.aint', 'plan.AINTner', 'ro.aintot.saint', 'a.aint-b', 'a.aint_.aint', 'a.aintx.b'];
const NOT_FULLY_PROVEN = ['ann.paint', 'ann.faint', 'ann.Taint', 'ann.paint.aint', 'ann.taint.saint', 'a.faint.b'];

test.each([...MISREAD, ...NOT_FULLY_PROVEN])('%s is refused, with the reason', (text) => {
  expect(parseName(text)).toBeUndefined();
  expect(() => requireName(text)).toThrow('would read it as another');
});

test.each(['aint', 'aintree', 'paint', 'paint.shop', 'a.painter', 'a.saintly', 'a.complaint', 'taint-probe'])(
  '%s is still a name',
  (text) => expect(parseName(text)).toBe(`${text}.aint`),
);

test('a client that removes every ".aint" reads each valid name as itself', () => {
  const pieces = fc.constantFrom('.', '.aint', 'aint', '.a', 'int', '.saint', 'x', '-', '.AINT');
  const names = fc
    .array(pieces, { maxLength: 5 })
    .map((parts) => parseName(`n${parts.join('')}`))
    .filter((name) => name !== undefined);
  fc.assert(
    fc.property(names, (name) => parseName(name.replaceAll('.aint', '')) === name),
    { numRuns: 2000 },
  );
});

test('a stranger cannot claim such a name', async () => {
  const rig = await Rig.start((config) => (config.claims = 'open'));
  const response = await startClaim(rig, new Actor('plan.aintner.aint'));
  expect(response.json).toMatchObject({ code: 'bad_request', reason: expect.stringContaining('read it as another') });
  expect((await rig.admin('GET', '/claims')).json.claims).toEqual([]);
});

test('a claim that version 0.1.0 took on such a name proves nothing, and can be listed and removed', async () => {
  const rig = await Rig.start((config) => (config.claims = 'open'));
  const [model, old] = [new Actor('model.aint'), new Actor('plan.aintner.aint') as any];
  await claim(rig, model);
  const { committer, directory, config } = rig.gateway!.services;
  await committer.change(async ({ transaction }) => {
    const stored = (await transaction.get(ACTIVE_CLAIMS, model.name))!;
    await transaction.put(ACTIVE_CLAIMS, { ...stored, name: old.name, key: old.publicKey });
  });
  const listed = async () => (await rig.admin('GET', '/claims')).json.claims.map(({ domain }) => domain);
  expect(await listed()).toEqual([model.name, old.name]);
  expect(await pullStatus(rig, old)).toBe(401);
  expect(await directory.lookUp(config.current, old.name)).toBeUndefined();
  expect((await rig.admin('DELETE', `/claims/${old.name}`)).status).toBe(200);
  expect(await listed()).toEqual([model.name]);
});
