import type { ChainEnd, ReceiptArchive } from '../store/archive.js';
import type { CommitStore } from '../store/commit.js';
import type { Chain } from './chain.js';
import { splitSeal } from './receipt.js';
import { linesOf, listSegments } from './segments.js';
import { parseReceipt, verifyBatch } from './verify.js';

const UPLOAD_CHARACTERS = 256 * 1024;

function forked({ id, folder }: Chain, seq: number): Error {
  return new Error(
    `chain ${id} in ${folder} and its copy in the database do not join at receipt ${seq}. ` +
      'Keep both as they are, and give this replica an empty state folder, where it starts a new chain',
  );
}

/** Each batch must have this gateway's signature, because the next signature will cover whatever is appended. */
async function download(chain: Chain, archive: ReceiptArchive, end: ChainEnd): Promise<void> {
  for await (const text of archive.batches(chain.id, chain.seq)) {
    const batch = verifyBatch(chain.id, text);
    const joins = chain.seq === 0 || (batch?.firstSeq === chain.seq + 1 && batch.prev === chain.head);
    if (!batch || !joins) throw forked(chain, chain.seq + 1);
    chain.append(batch);
  }
  if (chain.seq < end.seq) throw forked(chain, chain.seq + 1);
}

async function upload(chain: Chain, archive: ReceiptArchive, end: ChainEnd): Promise<void> {
  await archive.requireNoLoss();
  const segments = listSegments(chain.folder, chain.id).filter(
    (_segment, index, all) => (all[index + 1]?.firstSeq ?? Infinity) > end.seq + 1,
  );
  let stored = end;
  const start = segments[0]?.firstSeq ?? 1;
  if (start > end.seq + 1) {
    // The receipts after the end of the copy were pruned here, so the copy cannot be continued.
    await archive.restart(chain.id, start - 1);
    stored = { seq: start - 1, head: null };
  }
  let text = '';
  for await (const line of linesOf(segments)) {
    const receipt = parseReceipt(line.text);
    if (!receipt) throw new Error(`${line.location} is not a receipt, so the chain cannot be copied to the database`);
    if (receipt.seq <= stored.seq) continue;
    if (text === '' && receipt.prev !== (stored.head ?? receipt.prev)) throw forked(chain, receipt.seq);
    text += `${line.text}\n`;
    if (receipt.sig === undefined || (text.length < UPLOAD_CHARACTERS && receipt.seq < chain.seq)) continue;
    const head = splitSeal(line.text).hash;
    await archive.append({ chain: chain.id, firstSeq: stored.seq + 1, lastSeq: receipt.seq, head, text });
    stored = { seq: receipt.seq, head };
    text = '';
  }
  if (stored.seq !== chain.seq) throw forked(chain, stored.seq + 1);
  // From here on, a copy that lacks receipts is a new loss.
  await archive.requireNoLoss();
}

/** A batch that does not come next is in the file already, or follows receipts that someone has deleted. */
function appendIfNext(chain: Chain, text: string | undefined): void {
  const batch = text === undefined ? undefined : verifyBatch(chain.id, text);
  if (batch?.firstSeq === chain.seq + 1 && batch.prev === chain.head) chain.append(batch);
}

/**
 * Makes the receipts file end where the database's copy does, or throws. The database is ahead after a crash or a failed
 * write that followed its commit. The file is ahead when the gateway has moved to a shared store, or when an
 * operator has accepted that the database lost receipts.
 */
export async function reconcile(chain: Chain, store: CommitStore): Promise<void> {
  const { archive } = store;
  if (!archive) {
    // Only one batch is ever on its way to the file, so at most one of these comes next.
    for (const of of ['change', 'charge'] as const) appendIfNext(chain, await store.lastReceipts?.(of));
    return;
  }
  const end = await archive.open(chain.id);
  if (end.seq > chain.seq) await download(chain, archive, end);
  else if (end.seq < chain.seq) await upload(chain, archive, end);
  else if (end.seq > 0 && end.head !== chain.head) throw forked(chain, end.seq);
}
