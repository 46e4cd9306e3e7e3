import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Button } from './controls.js';
import { formatCount } from './format.js';

export interface Pages {
  /** The admin API's cursor for the current page. */
  after: string | undefined;
  cursors: readonly string[];
  setCursors: (cursors: readonly string[]) => void;
}

/** Starts again from the first page when `filter` changes. */
export function usePages(filter = ''): Pages {
  const [state, setState] = useState<{ filter: string; cursors: readonly string[] }>({ filter, cursors: [] });
  const cursors = state.filter === filter ? state.cursors : [];
  return {
    after: cursors.at(-1),
    cursors,
    setCursors: (next) => {
      setState({ filter, cursors: next });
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
