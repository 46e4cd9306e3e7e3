import { setTimeout as sleep } from 'node:timers/promises';
import type { PublicKey } from '../proof/keys.js';
import { chainIdOf, receiptId, splitSeal } from '../receipts/receipt.js';
import { type ChainReport, verifyChain } from '../receipts/verify.js';
import type { ReceiptSource } from './receipt-source.js';

const RETRY_MILLISECONDS = 300;

interface Verification {
  verified: boolean;
  /** The key that must have signed every chain. Without one, only a chain's internal consistency is checked. */
  expected_key?: PublicKey;
  /** Replaces `expected_key` when several keys were given, one for each replica's chain. */
  expected_keys?: PublicKey[];
  chains: ChainReport[];
  problems: string[];
}

async function verifyOnce(source: ReceiptSource, keys: PublicKey[], head?: string): Promise<Verification> {
  const chains: ChainReport[] = [];
  const seen = { head: false };
  for (const chain of await source.chains()) {
    // The head may be in any one chain, so it is searched for here instead of being passed to `verifyChain`.
    async function* lines(): ReturnType<typeof chain.lines> {
      for await (const line of chain.lines()) {
        if (head !== undefined) seen.head ||= splitSeal(line.text).hash === head;
        yield line;
      }
    }
    const publicKey = keys.find((key) => chainIdOf(key) === chain.chain) ?? keys[0];
    chains.push(await verifyChain({ chain: chain.chain, lines }, { publicKey }));
  }
  const problems = chains.flatMap(({ chain, problem }) =>
    problem ? `receipt ${receiptId(chain, problem.seq)} (${problem.place}): ${problem.cause}` : [],
  );
  if (problems.length === 0 && chains.every(({ count }) => count === 0)) {
    problems.push(`there are no receipts in ${source.location}`);
  } else if (problems.length === 0 && head !== undefined && !seen.head) {
    const ends = chains.map(({ chain, lastSeq }) => receiptId(chain, lastSeq)).join(', ');
    problems.push(`the receipts end at ${ends} without the expected head: they were shortened or rewritten`);
  }
  if (problems.length === 0) {
    const unused = keys.filter((key) => !chains.some((report) => report.key === key));
    problems.push(...unused.map((key) => `no chain is signed by ${key}`));
  }
  const expected = keys.length > 1 ? { expected_keys: keys } : { expected_key: keys[0] };
  return { verified: problems.length === 0, ...expected, chains, problems };
}

/** Retries once when a chain of the expected key fails, because a running gateway may be in the middle of a write. */
export async function verifyReceipts(source: ReceiptSource, given: PublicKey[], head?: string): Promise<Verification> {
  const keys = given.length > 0 ? given : [source.gatewayKey() ?? []].flat();
  const first = await verifyOnce(source, keys, head);
  const mayBeWriting = ({ chain, problem }: ChainReport): boolean =>
    problem !== undefined && (keys.length === 0 || keys.some((key) => chainIdOf(key) === chain));
  if (!first.chains.some(mayBeWriting)) return first;
  await sleep(RETRY_MILLISECONDS);
  return verifyOnce(source, keys, head);
}
