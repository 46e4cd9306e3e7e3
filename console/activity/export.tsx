import { stringify } from 'csv-stringify/browser/esm/sync';
import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../src/core/input-error.js';
import { BYTE_ORDER_MARK, CSV_COLUMNS, CSV_OPTIONS, csvRow } from '../../src/receipts/csv.js';
import type { ListedReceipt } from '../../src/receipts/listed.js';
import type { ReceiptPage } from '../../src/servers/admin/endpoints/receipts.js';
import type { AddressChanges } from '../api/address.js';
import { withQuery } from '../api/client.js';
import { useSignedIn } from '../api/hooks.js';
import { Button } from '../components/controls.js';
import { formatCount, pluralize } from '../components/format.js';
import { ErrorNotice } from '../components/states.js';

const PAGE_SIZE = 1000;
/** A browser may still be reading the file when the click returns. */
const KEEP_FILE_MILLISECONDS = 60_000;

interface Format {
  name: string;
  extension: string;
  type: string;
  start: string;
  some: (receipts: ListedReceipt[]) => string;
}

const FORMATS: Format[] = [
  {
    name: 'CSV',
    extension: 'csv',
    type: 'text/csv',
    start: BYTE_ORDER_MARK + stringify([CSV_COLUMNS], CSV_OPTIONS),
    some: (receipts) => stringify(receipts.map(csvRow), CSV_OPTIONS),
  },
  {
    name: 'JSON Lines',
    extension: 'jsonl',
    type: 'application/jsonl',
    start: '',
    some: (receipts) => receipts.map((receipt) => `${JSON.stringify(receipt)}\n`).join(''),
  },
];

function download(file: Blob, name: string): void {
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => {
    URL.revokeObjectURL(href);
  }, KEEP_FILE_MILLISECONDS);
}

/** Saves every receipt that matches `query`, oldest first. An export that fails or is cancelled leaves no file. */
export function Export({ query, inactive }: { query: AddressChanges; inactive: boolean }): VNode {
  const { connection, me, announce } = useSignedIn();
  const [state, setState] = useState<{ count?: number; error?: string }>({});
  const running = useRef<AbortController>(null);
  useEffect(() => () => running.current?.abort(), []);

  const run = async ({ extension, type, start, some }: Format): Promise<void> => {
    const { signal } = (running.current = new AbortController());
    // A browser can keep a Blob on disk, which it cannot do with a string.
    const parts = [new Blob([start])];
    let count = 0;
    let after: string | undefined;
    do {
      setState({ count });
      const path = withQuery('/receipts', { ...query, order: 'oldest', limit: PAGE_SIZE, after });
      const page = await connection.call<ReceiptPage>('GET', path);
      if (signal.aborted) return;
      parts.push(new Blob([some(page.receipts)]));
      count += page.receipts.length;
      after = page.next;
    } while (after !== undefined);
    download(new Blob(parts, { type }), `receipts-${me.gateway}.${extension}`);
    setState({});
    announce(`Exported ${pluralize(count, 'receipt')}.`);
  };
  const start = (format: Format): void => {
    run(format).catch((error: unknown) => {
      setState({ error: `Nothing was exported. ${messageOf(error)}` });
    });
  };
  const cancel = (): void => {
    running.current?.abort();
    setState({});
  };

  return (
    <div class="export">
      {FORMATS.map((format) => (
        <Button
          key={format.name}
          inactive={inactive || state.count !== undefined}
          onPress={() => {
            start(format);
          }}
        >
          Export {format.name}
        </Button>
      ))}
      {state.count !== undefined && <Button onPress={cancel}>Cancel after {formatCount(state.count)}</Button>}
      <ErrorNotice>{state.error}</ErrorNotice>
    </div>
  );
}
