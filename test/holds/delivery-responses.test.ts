import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { retryTime } from '../../src/core/retry-after.js';
import { stranger } from '../support/actors.js';
import { Rig } from '../support/rig.js';

const TEXT = 'Remboursé. '.repeat(30);
const coded = (coding) => ({ 'content-encoding': coding });

async function release(rig: Rig, headers = {}) {
  const { id } = (await rig.push(stranger, {}, headers)).json;
  await rig.admin('POST', `/holds/${id}/approve`);
  return id;
}

test('the response to a delivered hold is stored as text, whatever its coding and charset', async () => {
  const rig = await Rig.start();
  const cases: [Buffer, object, object][] = [
    [gzipSync(TEXT), coded('gzip'), { body: TEXT }],
    [deflateSync(TEXT), coded('deflate'), { body: TEXT }],
    [brotliCompressSync(gzipSync(TEXT)), coded('GZIP, br'), { body: TEXT }],
    [Buffer.from(TEXT, 'latin1'), { 'content-type': 'text/plain; charset=ISO-8859-1' }, { body: TEXT }],
    [gzipSync('€'.repeat(2 ** 20)), coded('gzip'), { body: '€'.repeat(21_845), truncated: true }],
    [Buffer.from(TEXT), coded('gzip'), { body: '', truncated: true }],
    [Buffer.from(TEXT), coded('unknown'), { body: '', truncated: true }],
  ];
  for (const [bytes, headers, expected] of cases) {
    rig.agent.respond = (_request, response) => response.writeHead(200, { ...headers }).end(bytes);
    const id = await release(rig, { 'Accept-Encoding': 'zstd, gzip' });
    await expect.poll(() => rig.holdStatus(id)).toBe('delivered');
    const { response } = (await rig.bound(stranger, 'GET', `/api/cortex/holds/${id}`)).json;
    expect(response).toEqual({ status: 200, ...expected });
  }
  expect(rig.agent.received.map(({ headers }) => headers['accept-encoding'])).toEqual(cases.map(() => 'identity'));
});

test.each([
  [429, '600', 600_000],
  [503, '0', 1000],
  [503, 'soon', 1000],
])('after a %i with Retry-After: %s, a hold is due in %i ms', async (status, value, wait) => {
  const rig = await Rig.start();
  rig.agent.respond = (_request, response) => response.writeHead(status, { 'retry-after': value }).end();
  const before = Date.now();
  const id = await release(rig);
  const hold = () => rig.gateway!.services.store.hold(id);
  let dueAt = 0;
  await expect
    .poll(async () => {
      const found = (await hold())!;
      dueAt = found.dueAt;
      return found.response && !found.delivering;
    })
    .toBe(true);
  expect(dueAt).toBeGreaterThanOrEqual(before + wait);
  expect(dueAt).toBeLessThanOrEqual(Date.now() + Math.max(wait, 60_000));
});

test('a Retry-After beyond its life lets a hold fail when its time is up', async () => {
  const rig = await Rig.start(({ limits }) => (limits.hold_ttl = 3));
  rig.agent.respond = (_request, response) => response.writeHead(503, { 'retry-after': '9'.repeat(400) }).end();
  const id = await release(rig);
  await expect.poll(() => rig.holdStatus(id)).toBe('failed');
  expect(rig.agent.received).toHaveLength(1);
});

test('Retry-After is read in seconds and in the three forms of a date', () => {
  for (const date of ['Sun, 06 Nov 1994 08:49:37 GMT', 'Sunday, 06-Nov-94 08:49:37 GMT', 'Sun Nov  6 08:49:37 1994'])
    expect(retryTime(date, 0)).toBe(Date.UTC(1994, 10, 6, 8, 49, 37));
  expect(retryTime(['2', '3'], 5)).toBe(2005);
  for (const other of [undefined, '', '-1', '1.5', 'Soon']) expect(retryTime(other, 0)).toBeUndefined();
});
