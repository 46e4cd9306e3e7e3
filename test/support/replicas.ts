import { afterAll, beforeAll, beforeEach, expect } from 'vitest';
import { cliIn } from '../cli/support.js';
import { call } from './http.js';
import { Postgres } from './postgres.js';
import { Rig } from './rig.js';

/** One server for a test file, running at the start of each test. Returns a getter for it. */
export function postgresForFile() {
  let postgres: Postgres;
  beforeAll(async () => void (postgres = await Postgres.create()));
  beforeEach(() => postgres.start());
  afterAll(() => postgres.destroy());
  return () => postgres;
}

export const isReady = async (rig: Rig) => (await call(rig.adminUrl, 'GET', '/readyz')).status === 200;

/** Three gateway processes, started together on one database, each beside an agent of its own. */
export async function threeReplicas(store: string, edit?: (config: any) => unknown) {
  const configure = (config) => (Object.assign(config, { store }), edit?.(config));
  const rigs = await Promise.all([Rig.prepare(configure), Rig.prepare(configure), Rig.prepare(configure)]);
  await Promise.all(rigs.map((rig) => rig.spawn()));
  for (const rig of rigs) await expect.poll(() => isReady(rig)).toBe(true);
  return rigs;
}

/** Runs `cortexgate receipts verify --json` with this gateway's config. */
export const verifyReceipts = (rig: Rig, ...more: string[]) => cliIn(rig.folder).json('receipts verify', ...more);
