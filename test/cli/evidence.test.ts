import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadSnapshot } from '../../src/config/snapshot.js';
import { Actor, operator, planner, stranger, worker } from '../support/actors.js';
import { scratchFolder } from '../support/files.js';
import { Rig } from '../support/rig.js';
import { cliIn, expectOneLine } from './support.js';

const lab = new Actor('lab.saint');

/** A gateway, with the command line beside its config and everyone's keys. */
async function project(edit: (config) => unknown = () => undefined) {
  const rig = await Rig.start(edit);
  rig.write((config) => Object.assign(config, { listen: new URL(rig.url).host, admin: new URL(rig.adminUrl).host }));
  mkdirSync(join(rig.folder, 'keys'));
  for (const actor of [operator, planner, stranger, worker, lab])
    writeFileSync(join(rig.folder, `keys/${actor.name}.key.json`), JSON.stringify(actor.keyFile));
  return { rig, ...cliIn(rig.folder) };
}

test('the commands that "check" suggests work as printed, and supply the missing evidence', async () => {
  const { rig, run, json } = await project((config) => {
    config.attesters = { [lab.name]: { public_key: lab.publicKey, attests: ['lane', 'airlock'] } };
    config.policy = { intents: { airlock_run: { required_posture: '#15358' } } };
  });
  writeFileSync(join(rig.folder, 'FILE'), '{"run": 1}\n');
  const advice = await json('check airlock_run --agent stranger');
  expect(advice).toMatchObject({ exit: 3, needs: ['relation', 'lane', 'airlock'] });
  for (const { command } of advice.gaps)
    expect(await run(command.replace('cortexgate ', ''))).toMatchObject({ code: 0, stderr: '' });
  expect(await json('request /api/airlock/run -d @FILE --as stranger')).toMatchObject({ exit: 0, posture: '#15359' });
});

test('a relation is co-signed in turn, listed and withdrawn', async () => {
  const { run, json } = await project();
  expect((await run('attest relation --from stranger --to worker --as stranger --out r.json')).code).toBe(0);
  expectOneLine(await run('attest post r.json'), /needs the signature/, 4);
  expectOneLine(await run('attest post keys/stranger.aint.key.json'), /is not a relation/);
  const { id, earns, signers } = await json('attest sign r.json');
  expect([earns, signers]).toEqual(['C5', [stranger.name, worker.name]]);
  expect((await run('attest list --subject stranger')).stdout).toContain(id);
  expect((await run(`attest withdraw ${id}`)).code).toBe(0);
  expect((await run('status stranger')).stdout).toMatch(
    /- stranger.aint has no relation.*\n +cortexgate relations grant stranger.aint/,
  );
});

test('queries are signed with a key that may ask, and go unsigned when there is no key', async () => {
  const { rig, run, json } = await project();
  expect((await run('permissions planner')).stdout).toMatch(/ipoll_push_task +hold .*cortexgate snaft propose/);
  expect(await json('resolve planner')).toMatchObject({ exit: 0, public_key: planner.publicKey });
  expect(await cliIn(scratchFolder()).json(`resolve planner --url ${rig.url}`)).toMatchObject({
    exit: 4,
    status: 'not_found',
  });
  expect(await json('send worker hello --as stranger --challenge')).toMatchObject({ exit: 3, route_posture: '#12051' });
});

test('a name is claimed, reviewed and removed', async () => {
  const { run, json } = await project((config) => (config.claims = 'review'));
  expect(await json('claim scout')).toMatchObject({ exit: 0, status: 'pending' });
  expectOneLine(await run('verify scout --dns', 'not a domain'), /is not a domain/, 4);
  expect((await json('complete scout')).status).toBe('review');
  expect((await json('claims list --status review')).claims).toMatchObject([{ domain: 'scout.aint' }]);
  expect((await json('claims approve scout')).status).toBe('active');
  expect((await json('claims remove scout')).status).toBe('removed');
});

test('an interrupted rotation loses no private key', async () => {
  const { rig, run, json } = await project((config) => (config.claims = 'open'));
  const folder = join(rig.folder, 'keys');
  const keys = () =>
    readdirSync(folder)
      .filter((name) => name.startsWith('scout'))
      .map((name) => `ed25519:${JSON.parse(readFileSync(join(folder, name), 'utf8')).public_key}`);
  const first = (await json('claim scout')).public_key;
  await run('complete scout');
  expect((await run('rotate scout --as planner')).code).toBe(4);
  const [, second] = keys();
  expectOneLine(await run('rotate finish scout'), /nothing was changed/);
  await run('rotate scout --out s.json');
  expect((await json('rotate submit s.json')).public_key).toBe(second);
  expect((await run('rotate finish scout')).code).toBe(0);
  const third = (await json('rotate scout')).public_key;
  expect(keys()).toEqual([third, first, second]);
  expect((await json('verify scout')).history).toHaveLength(2);
});

test('actors add gives each role a fresh key', async () => {
  const { run, config } = cliIn(scratchFolder());
  await run('init');
  expectOneLine(await run('actors add bot --owner ops'), /--role owner/);
  for (const words of [
    'ops --role owner',
    'bot --owner ops',
    'lab --role attester --attests lane',
    'two.saint --operator',
  ])
    expect(await run(`actors add ${words}`)).toMatchObject({ code: 0, stderr: '' });
  const loaded = loadSnapshot(config);
  expect([...loaded.agents]).toEqual([['ops.aint', ['bot.aint']]]);
  expect(loaded.settings.attested).toEqual({ lane: true, airlock: false });
  expect(loaded.config.operators.size).toBe(2);
});
