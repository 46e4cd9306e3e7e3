import { expect, onTestFinished, test, vi } from 'vitest';
import { parseSnapshot } from '../../src/config/snapshot.js';
import { planner, stranger } from '../support/actors.js';

/** A large file is read by another parser. A comment at its end makes any text large, and moves no line. */
const enlarged = (text: string) => `${text}\n#${' '.repeat(200_000)}\n`;

function outcomeOf(text: string) {
  try {
    const { config, warnings, policyVariables } = parseSnapshot('c.yaml', text);
    return { config, warnings, policyVariables };
  } catch (error) {
    return (error as Error).message;
  }
}

const START = 'name: worker\nupstream: http://127.0.0.1:8000\n';
const entry = `{ public_key: "${planner.publicKey}" }`;

test.each([
  [
    'block style',
    `actors:\n  planner:\n    public_key: ${planner.publicKey}\n    relation:\n      intents:\n      - '*'`,
  ],
  ['a closing bracket under its key', `also_serves: [\n  a,\n  b\n]`],
  ['CRLF', `actors:\r\n  planner: ${entry}\r\n`],
  ['anchors and merges', `actors:\n  a: &a { relation: { expires: 2099-01-01 } }\n  b: { <<: *a }\n  c: *a`],
  ['numbers', 'limits: { proofs: 1_000_000, connections: 0x100, body: 1e3 }'],
  ['variables', 'also_serves: [&peer "${PEER}"]\nactors:\n  *peer : {}\nstate: $${kept}'],
])('a large config with %s is read as a small one is', (_name, text) => {
  vi.stubEnv('PEER', 'peer.aint');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(outcomeOf(START + text)).toHaveProperty('config');
  expect(outcomeOf(enlarged(START + text))).toEqual(outcomeOf(START + text));
});

test.each([
  [`actors:\n  planner: ${entry}\n  Other:\n    public_key: nothing`, 'c.yaml:6: actors.Other.public_key'],
  [`actors:\n  planner: ${entry}\n  Other:\n    ${entry}`, 'c.yaml:5: actors.other.aint: has the key of planner'],
  [`actors:\n  a: ${entry}\n  a: { public_key: "${stranger.publicKey}" }`, 'c.yaml:5: the key a is given twice'],
  [
    'policy:\n  routes:\n    - { path: /a, action: allow, x: [[1], {}] }\n    - path: /b\n      y: 1',
    'c.yaml:7: policy.routes.1.y',
  ],
  [`"actors":\n  'a': {}\n  "b":\n    "public_key": nothing`, 'c.yaml:6: actors.b.public_key'],
  ['policy:\n  intents:\n    a: { required_posture: #24358 }', 'c.yaml:5: put "#24358" in quotes'],
  ['\nstore: ${NOT_SET_ANYWHERE}', 'c.yaml:4: the environment variable NOT_SET_ANYWHERE is not set'],
  ['---\nname: other', 'c.yaml:3:'],
])('a mistake in a large config has the line and cause that it has in a small one: %j', (text, expected) => {
  expect(outcomeOf(enlarged(START + text))).toContain(expected);
  expect(outcomeOf(enlarged(START + text))).toBe(outcomeOf(START + text));
});
