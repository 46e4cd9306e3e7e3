import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Snapshot } from '../config/snapshot.js';
import { saveChainCheckpoint } from '../receipts/checkpoint.js';
import { Committer } from '../receipts/committer.js';
import { reconcile } from '../receipts/reconcile.js';
import { receiptsFolder } from '../receipts/segments.js';
import { requireNeverShared } from '../store/change-of-store.js';
import { type Loss, onePerPart } from '../store/loss.js';
import { readSeenInStore, writeSeenInStore } from '../store/shared-store-file.js';
import { backupMarker, FolderInUseError, gatewayKeyFile, lockStateFolder } from '../store/state-folder.js';
import type { Store } from '../store/store.js';
import { openChain, openStore } from './open-store.js';
import { lossesInFolder, lossesInStore } from './state-checks.js';

export interface Accepted {
  /** Empty if nothing shows a loss. Nothing was changed then. */
  losses: Loss[];
  /** The folder that has the old receipt key and its chain, if a new chain was started and any of them was left. */
  retired?: string;
}

const endsChain = ({ part }: Loss): boolean => part === 'key' || part === 'receipts' || part === 'backup';
const forgetsProofs = ({ part }: Loss): boolean => part !== 'key' && part !== 'receipts';

/** Moves the key and its chain aside. To continue a chain that went back would give two receipts one id. */
function retireChain(stateFolder: string): string | undefined {
  const left = [gatewayKeyFile(stateFolder), receiptsFolder(stateFolder)].filter((path) => existsSync(path));
  if (left.length === 0) return undefined;
  const retired = join(stateFolder, 'retired', new Date().toISOString().replaceAll(':', ''));
  mkdirSync(retired, { recursive: true, mode: 0o700 });
  for (const path of left) renameSync(path, join(retired, basename(path)));
  return retired;
}

/** Proofs are dated in whole seconds, so this waits for the next one: a proof signed after it returns is accepted. */
async function acceptIn(store: Store, losses: Loss[]): Promise<void> {
  if (!losses.some(forgetsProofs)) return;
  const refuseBefore = Math.floor(Date.now() / 1000) + 1;
  await sleep(refuseBefore * 1000 - Date.now());
  await store.acceptLoss(refuseBefore);
}

async function acceptInEmbeddedStore(snapshot: Snapshot): Promise<Accepted> {
  const { stateFolder } = snapshot;
  requireNeverShared(stateFolder);
  const inFolder = lossesInFolder(snapshot);
  const hasKey = existsSync(gatewayKeyFile(stateFolder));
  if (!hasKey && inFolder.length === 0) return { losses: [] };
  const store = await openStore(snapshot);
  try {
    const oldChain = hasKey ? openChain(snapshot) : undefined;
    const found = oldChain ? await lossesInStore(oldChain, store) : await store.losses();
    // The parts of a back-up were copied one after another, so their differences say nothing more.
    const losses = inFolder[0]?.part === 'backup' ? inFolder : onePerPart([...inFolder, ...found]);
    if (losses.length === 0) return { losses };
    await acceptIn(store, losses);
    if (oldChain) await reconcile(oldChain, store).finally(() => oldChain.close());
    const retired = losses.some(endsChain) ? retireChain(stateFolder) : undefined;
    const chain = openChain(snapshot);
    const committer = new Committer(store, chain, { current: snapshot });
    await committer
      .change(({ addReceipt }) => {
        addReceipt({ event: 'chain', step: 'loss_accepted', detail: { losses } });
        return Promise.resolve();
      })
      .finally(() => committer.close());
    await saveChainCheckpoint(chain, store);
    rmSync(backupMarker(stateFolder), { force: true });
    return { losses, retired };
  } finally {
    await store.close();
  }
}

async function acceptInReplicaFolder(snapshot: Snapshot): Promise<Accepted> {
  const { stateFolder } = snapshot;
  const losses = lossesInFolder(snapshot);
  if (losses.length === 0) return { losses };
  const retired = retireChain(stateFolder);
  const seen = readSeenInStore(stateFolder);
  if (seen) await writeSeenInStore(stateFolder, { ...seen, chain: null });
  rmSync(backupMarker(stateFolder), { force: true });
  return { losses, retired };
}

async function acceptInDatabase(url: string, agent: string): Promise<Loss[]> {
  const { openPostgresStore } = await import('../store/postgres/open.js');
  const store = await openPostgresStore(url, agent);
  try {
    const losses = await store.losses();
    await acceptIn(store, losses);
    return losses;
  } finally {
    await store.close();
  }
}

async function whileLocked(snapshot: Snapshot, accept: typeof acceptInEmbeddedStore): Promise<Accepted> {
  if (!existsSync(snapshot.stateFolder)) return { losses: [] };
  const unlock = lockStateFolder(snapshot.stateFolder);
  return accept(snapshot).finally(unlock);
}

/** Lets the gateway go on with the state that is left. Only replicas may be running meanwhile. */
export async function acceptLoss(snapshot: Snapshot): Promise<Accepted> {
  const { store, name } = snapshot.config;
  if (store === undefined) return whileLocked(snapshot, acceptInEmbeddedStore);
  const inDatabase = await acceptInDatabase(store, name);
  const inFolder = await whileLocked(snapshot, acceptInReplicaFolder).catch((error: unknown): Accepted => {
    // A replica that is running has checked its folder at start.
    if (error instanceof FolderInUseError) return { losses: [] };
    throw error;
  });
  return { ...inFolder, losses: [...inDatabase, ...inFolder.losses] };
}
