import { setImmediate as nextTurn } from 'node:timers/promises';
import { codeOf } from '../core/input-error.js';
import type { Receipt } from './receipt.js';
import { listSegments } from './segments.js';
import { linesBackward } from './tail.js';
import { parseReceipt } from './verify.js';

const LINES_PER_TURN = 250;

/** A chain's receipts, newest first and unverified. It yields to the event loop, so that requests do not wait. */
export async function* newestReceipts(folder: string, chain: string): AsyncGenerator<Receipt> {
  let lines = 0;
  for (const { path } of listSegments(folder, chain).reverse()) {
    try {
      for (const { text } of linesBackward(path)) {
        const receipt = parseReceipt(text);
        if (receipt) yield receipt;
        if (++lines % LINES_PER_TURN === 0) await nextTurn();
      }
    } catch (error) {
      // Pruned since it was listed.
      if (codeOf(error) !== 'ENOENT') throw error;
    }
  }
}
