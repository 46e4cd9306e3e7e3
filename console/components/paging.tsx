import type { VNode } from 'preact';
import { changeAddress, useAddress } from '../api/address.js';
import { Button } from './controls.js';
import { formatCount } from './format.js';

const encodeCursor = (cursor: string): string => cursor.replaceAll('%', '%25').replaceAll(' ', '%20');
const decodeCursor = (text: string): string => text.replaceAll('%20', ' ').replaceAll('%25', '%');

export interface Pages {
  /** The admin API's cursor for the current page. */
  after: string | undefined;
  cursors: readonly string[];
  setCursors: (cursors: readonly string[]) => void;
}

/** Keeps the cursors of the pages so far in the address. `useParameter` clears `after` when a filter changes. */
export function usePages(parameter = 'after'): Pages {
  const cursors = useAddress().parameters.get(parameter)?.split(' ').map(decodeCursor) ?? [];
  return {
    after: cursors.at(-1),
    cursors,
    setCursors: (next) => {
      changeAddress({ [parameter]: next.map(encodeCursor).join(' ') });
    },
  };
}

export function Pager({ pages, next }: { pages: Pages; next?: string }): VNode | null {
  const { cursors, after, setCursors } = pages;
  if (cursors.length === 0 && next === undefined) return null;
  const isLast = next === undefined || next === after;
  return (
    <nav class="pager" aria-label="Pages">
      <Button
        inactive={cursors.length === 0}
        onPress={() => {
          setCursors(cursors.slice(0, -1));
        }}
      >
        Previous
      </Button>
      <span class="muted">Page {formatCount(cursors.length + 1)}</span>
      <Button
        inactive={isLast}
        onPress={() => {
          if (next) setCursors([...cursors, next]);
        }}
      >
        Next
      </Button>
    </nav>
  );
}
