import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { InputError } from '../core/input-error.js';
import type { ListedReceipt } from '../receipts/listed.js';
import type { ChainSpan } from '../store/archive.js';
import type { CommonOptions } from './options.js';
import { warn } from './output.js';
import { EXPORT_FORMATS, jsonFormat, type ReceiptFormat, tableFormat } from './receipt-formats.js';
import { type ReceiptSource, type SourceOptions, withReceipts } from './receipt-source.js';
import { type ListFilter, ReceiptScan } from './scan-receipts.js';
import { stopSignal } from './signals.js';

const DEFAULT_LIMIT = 50;
const RECEIPTS_PER_WRITE = 100;
const FOLLOW_MILLISECONDS = 500;

export interface ListOptions extends CommonOptions, SourceOptions, ListFilter {
  limit?: number;
  follow?: boolean;
  format?: keyof typeof EXPORT_FORMATS;
}

/** Waits for a slow reader, so that the output does not pile up in memory. */
async function write(text = ''): Promise<void> {
  if (text !== '' && !process.stdout.write(text)) await once(process.stdout, 'drain');
}

async function writeAll(receipts: AsyncIterable<ListedReceipt>, format: ReceiptFormat): Promise<void> {
  const some: ListedReceipt[] = [];
  for await (const receipt of receipts)
    if (some.push(receipt) === RECEIPTS_PER_WRITE) await write(format.some(some.splice(0)));
  if (some.length > 0) await write(format.some(some));
}

/** A JSON document has an end, so with --follow it is JSON Lines. */
function formatFor({ format, json, follow }: ListOptions, severalChains: boolean): ReceiptFormat {
  if (format) return EXPORT_FORMATS[format];
  if (json) return follow ? EXPORT_FORMATS.jsonl : jsonFormat();
  return tableFormat(severalChains);
}

/** Prints the receipts that come after `seen`, also those of a new replica, until `until` has passed. */
async function follow(
  { ranges }: ReceiptSource,
  seen: readonly ChainSpan[],
  until: number,
  print: (spans: ChainSpan[]) => Promise<void>,
): Promise<void> {
  const ends = new Map(seen.map(({ chain, lastSeq }) => [chain, lastSeq]));
  for (let isLast = false; !isLast;) {
    isLast = Date.now() >= until;
    await sleep(FOLLOW_MILLISECONDS);
    const spans = await ranges.spans();
    await print(
      spans.map((span) => {
        const next = (ends.get(span.chain) ?? span.firstSeq - 1) + 1;
        if (next < span.firstSeq)
          warn(
            `Receipts ${next} to ${span.firstSeq - 1} of chain ${span.chain} were deleted before they could be read.`,
          );
        ends.set(span.chain, span.lastSeq);
        return { ...span, firstSeq: Math.max(next, span.firstSeq) };
      }),
    );
  }
}

async function listFrom(source: ReceiptSource, options: ListOptions): Promise<void> {
  source.requireExisting();
  // A period or an export that was silently cut short would mislead an auditor.
  const { since, until = Infinity, limit = since === undefined && !options.format ? DEFAULT_LIMIT : 0 } = options;
  const spans = await source.ranges.spans();
  const [search, scan] = [new ReceiptScan(source.ranges, options), new ReceiptScan(source.ranges, options)];
  const wanted = limit > 0 ? await search.spansOfLast(spans, limit) : spans;
  const format = formatFor(options, (options.follow ? spans : wanted).length > 1);
  await write(format.start);
  await writeAll(scan.receipts(wanted), format);
  const unreadable = Math.max(search.unreadable, scan.unreadable);
  if (unreadable > 0) warn(`Lines that are not receipts: ${unreadable}. Run: cortexgate receipts verify`);
  if (!options.follow) return write(format.end?.(unreadable));
  void stopSignal().then(() => process.exit());
  await follow(source, spans, until, (added) => writeAll(scan.receipts(added), format));
}

export async function listReceipts(options: ListOptions): Promise<void> {
  if ((options.since ?? -Infinity) >= (options.until ?? Infinity))
    throw new InputError('the period is empty: --since must be before --until');
  if (options.json && options.format) throw new InputError('give either --json or --format');
  await withReceipts(options, (source) => listFrom(source, options));
}
