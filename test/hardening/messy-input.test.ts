import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadSnapshot } from '../../src/config/snapshot.js';
import { readCaseFile } from '../../src/tools/policy/case-file.js';
import { parseKeyFile, readKeyFile } from '../../src/proof/key-file.js';
import { planner } from '../support/actors.js';
import { scratchFolder } from '../support/files.js';
import { expectRefused } from '../support/refusals.js';
import { PUSH, Rig } from '../support/rig.js';

const SAVED_AS: Record<string, (text: string) => string> = {
  'a byte order mark': (text) => `\ufeff${text}`,
  CRLF: (text) => text.replaceAll('\n', '\r\n'),
  'trailing spaces': (text) => `${text.replaceAll('\n', '  \n')}\n\n`,
};
const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le');

function saved(content: string | Buffer) {
  const file = join(scratchFolder(), 'input');
  writeFileSync(file, content);
  return file;
}

const CONFIG = `name: worker.aint
upstream: http://127.0.0.1:8000
audit: durable
actors:
  planner.aint:
    public_key: ${planner.publicKey}
    relation:
      expires: 2031-01-02T00:00:00Z
policy:
  waive_timing: true
  intents:
    book: { rate_limit: 100/hour }
limits:
  hold_ttl: 72h
  holds: 1500
`;
const CASES = `cases:
  - name: a task
    actor: planner.aint
    evidence: { relation: true, channel: false, lane: 3 }
    request: { path: /health }
    expect: admit
`;
const KEY_FILE = JSON.stringify(planner.keyFile, null, 2);
const PEM = planner.keys.publicKey.export({ type: 'spki', format: 'pem' }).toString();

const configOf = (content) => loadSnapshot(saved(content)).config;
const casesOf = (content) => readCaseFile(saved(content)).cases;

test.each(Object.entries(SAVED_AS))('a config, a key file and a policy test with %s read the same', (_name, save) => {
  expect(configOf(save(CONFIG))).toEqual(configOf(CONFIG));
  expect(casesOf(save(CASES))).toEqual(casesOf(CASES));
  expect(readKeyFile(saved(save(KEY_FILE)))).toEqual(parseKeyFile(KEY_FILE));
  expect(parseKeyFile(save(KEY_FILE))).toEqual(parseKeyFile(KEY_FILE));
});

test('CR-only line endings are reported even when the config starts with a comment', () => {
  expect(() => configOf(`# my gateway\n${CONFIG}`.replaceAll('\n', '\r'))).toThrow(/:1: .*CR alone/);
});

test('the error for a UTF-16 file says to save it as UTF-8', () => {
  expect(() => configOf(utf16(CONFIG))).toThrow('save it as UTF-8');
  expect(() => readKeyFile(saved(utf16(KEY_FILE)))).toThrow('save it as UTF-8');
});

test.each([
  ['planner.aint', 'Planner'],
  ['durable', '" Durable "'],
  ['true', 'Yes'],
  ['http://127.0.0.1:8000', 'HTTP://127.0.0.1:8000/'],
  ['T00:00:00Z', ''],
  ['T00:00:00Z', ' 00:00 GMT'],
  ['T00:00:00Z', 't05:30:00.000+0530'],
  ['72h', '3 Days'],
  ['100/hour', '100 per Hour'],
  ['1500', '1_500'],
])('in a config, %s may be written %j', (clean, messy) => {
  expect(configOf(CONFIG.replace(clean, messy))).toEqual(configOf(CONFIG));
});

test.each(
  Object.entries({
    'with a space after its prefix': `"ED25519: ${planner.rawKey.toString('base64')}"`,
    'wrapped over two lines': planner.publicKey.replace(/.{30}/, '$&\n      '),
    'as a PEM that YAML has folded': `>\n${PEM.replace(/^(?=.)/gm, '      ')}`,
  }),
)('in a config, a key may be written %s', (_name, messy) => {
  expect(configOf(CONFIG.replace(planner.publicKey, messy))).toEqual(configOf(CONFIG));
});

test.each([
  ['2031-01-02T00:00:00Z', '01/02/2031', ':8: .*as 2031-01-01'],
  ['00:00Z', '00:00', ':8: .*with its zone'],
  ['72h', '1h30m', ':14: .*one number and a unit'],
  ['100/hour', '100/month', ':12: .*"100/month" is not a rate'],
  ['1500', '1,500', ':15: .*number'],
  [/\n/g, '\r', ':1: .*CR alone'],
  ['name:', '```yaml\nname:', ':1: remove the ```'],
  ['audit: ', 'audit:\u00a0', ':3: .*no-break space'],
  ['waive_timing', 'waiveTiming', ':10: .*written like waive_timing'],
])('a config that has %s as %j gets an error with the line and the cause', (clean, messy, cause) => {
  expect(() => configOf(CONFIG.replace(clean, messy))).toThrow(new RegExp(cause));
});

test.each([
  ['channel: false', 'channel: no'],
  ['relation: true', 'relation: Yes'],
  ['lane: 3', 'lane: "3"'],
  ['admit', 'Admit'],
])('in a policy test, %s may be written %j', (clean, messy) => {
  expect(casesOf(CASES.replace(clean, messy))).toEqual(casesOf(CASES));
});

test('a key file with its fields mixed up does not show the private key', () => {
  const { private_key, domain } = planner.keyFile;
  expect(() => parseKeyFile(JSON.stringify({ domain: private_key, private_key: domain }))).toThrow(
    /^domain must be a name, as in planner.aint$/,
  );
});

test('a message with a byte order mark or extra whitespace is admitted, and invalid JSON is refused with the cause', async () => {
  const rig = await Rig.start();
  const message = JSON.stringify({ from_agent: ' Planner', to_agent: 'WORKER.aint ', poll_type: 'push' }, null, 2);
  const send = (body) => rig.send('POST', PUSH, planner.jis(), body);
  for (const [body, cause] of [
    ['', 'empty'],
    [message.replace('\n}', ',}'), 'comma'],
    [`// hello\n${message}`, 'comment'],
  ]) {
    const response = await send(body);
    expectRefused(rig, response, 'bad_request');
    expect(response.json.reason).toContain(cause);
  }
  const bodies = Object.values(SAVED_AS).map((save) => save(message));
  for (const body of bodies) await send(body);
  expect(rig.agent.received.map(({ body }) => body)).toEqual(bodies);
});
