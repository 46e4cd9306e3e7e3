import { existsSync, readFileSync } from 'node:fs';
import type { Snapshot } from '../config/snapshot.js';
import { readKeyFile } from '../proof/key-file.js';
import type { Chain } from '../receipts/chain.js';
import { compareChainWithStore, saveChainCheckpoint } from '../receipts/checkpoint.js';
import { chainIdOf } from '../receipts/receipt.js';
import { listSegments, receiptsFolder } from '../receipts/segments.js';
import { type Loss, onePerPart } from '../store/loss.js';
import { readSeenInStore } from '../store/shared-store-file.js';
import { backupMarker, databaseFile, gatewayKeyFile, hasDatabase, proofsFolder } from '../store/state-folder.js';
import type { Store } from '../store/store.js';

/** The losses that show before anything is opened. Opening would make the missing files anew, and so hide them. */
export function lossesInFolder({ config, stateFolder }: Snapshot): Loss[] {
  const [marker, keyFile] = [backupMarker(stateFolder), gatewayKeyFile(stateFolder)];
  if (existsSync(marker))
    return [{ part: 'backup', cause: `${stateFolder} is a back-up of ${readFileSync(marker, 'utf8').trim()}` }];
  const losses: Loss[] = [];
  const hasReceipts = listSegments(receiptsFolder(stateFolder)).length > 0;
  const seen = readSeenInStore(stateFolder);
  if (!existsSync(keyFile)) {
    if (hasReceipts || (seen ? seen.chain !== null : hasDatabase(stateFolder)))
      losses.push({ part: 'key', cause: `the receipt key ${keyFile} is missing` });
  } else if (seen?.chain && seen.chain !== chainIdOf(readKeyFile(keyFile).key)) {
    losses.push({ part: 'key', cause: `${keyFile} is not the key of this replica's chain, ${seen.chain}` });
  }
  // Both are made only after the store.
  const hadStore = hasReceipts || existsSync(proofsFolder(stateFolder));
  if (config.store === undefined && hadStore && !hasDatabase(stateFolder))
    losses.push({ part: 'store', cause: `the store ${databaseFile(stateFolder)} is missing or empty` });
  return losses;
}

export async function lossesInStore(chain: Chain, store: Store): Promise<Loss[]> {
  const losses = await store.losses();
  return store.archive ? losses : onePerPart([...losses, ...(await compareChainWithStore(chain, store))]);
}

/** Records in the embedded store how far the files beside it reach, so that a later start can tell if they went back. */
export async function saveCheckpoint(chain: Chain, store: Store): Promise<void> {
  if (store.archive) return;
  await store.saveProofCheckpoint?.();
  await saveChainCheckpoint(chain, store);
}
