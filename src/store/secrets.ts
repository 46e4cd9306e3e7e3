import { randomBytes } from 'node:crypto';
import type { Collection, Store } from './store.js';

const SECRETS: Collection<{ name: string; hex: string }> = {
  kind: 'secret',
  id: ({ name }) => name,
  subject: () => '',
};

/** 32 random bytes that all replicas share, made on first use. Gives the function that fetches them. */
export function sharedSecret(store: Store, name: string): () => Promise<Buffer> {
  let secret: Buffer | undefined;
  return async () =>
    (secret ??= await store.transaction(async (transaction) => {
      const stored = await transaction.get(SECRETS, name);
      const record = stored ?? { name, hex: randomBytes(32).toString('hex') };
      if (!stored) await transaction.put(SECRETS, record);
      return Buffer.from(record.hex, 'hex');
    }));
}
