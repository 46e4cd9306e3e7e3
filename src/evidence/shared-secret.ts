import { randomBytes } from 'node:crypto';
import type { Committer } from '../receipts/committer.js';
import type { Collection } from '../store/records.js';

const SECRETS: Collection<{ name: string; hex: string }> = {
  kind: 'secret',
  id: ({ name }) => name,
  subject: () => '',
};

/** Returns a function that fetches 32 random bytes which all replicas share. They are made on first use. */
export function sharedSecret(committer: Committer, name: string): () => Promise<Buffer> {
  let secret: Buffer | undefined;
  return async () =>
    (secret ??= await committer.change(async ({ transaction }) => {
      const stored = await transaction.get(SECRETS, name);
      const record = stored ?? { name, hex: randomBytes(32).toString('hex') };
      if (!stored) await transaction.put(SECRETS, record);
      return Buffer.from(record.hex, 'hex');
    }));
}
