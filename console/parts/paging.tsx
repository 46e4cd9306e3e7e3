import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Button } from './controls.js';
import { formatCount } from './format.js';

export interface Pages {
  /** What the admin API needs to give the present page. */
  after: string | undefined;
  trail: readonly string[];
  setTrail: (trail: readonly string[]) => void;
}

/** Starts again from the first page when `filter` changes. */
export function usePages(filter = ''): Pages {
  const [state, setState] = useState<{ filter: string; trail: readonly string[] }>({ filter, trail: [] });
  const trail = state.filter === filter ? state.trail : [];
  return {
    after: trail.at(-1),
    trail,
    setTrail: (next) => {
      setState({ filter, trail: next });
    },
  };
}

export function Pager({
  pages: { trail, after, setTrail },
  next,
}: {
  pages: Pages;
  next: string | undefined;
}): VNode | null {
  if (trail.length === 0 && next === undefined) return null;
  const isLast = next === undefined || next === after;
  return (
    <nav class="pager" aria-label="Pages">
      <Button
        off={trail.length === 0}
        onPress={() => {
          setTrail(trail.slice(0, -1));
        }}
      >
        Previous
      </Button>
      <span class="muted">Page {formatCount(trail.length + 1)}</span>
      <Button
        off={isLast}
        onPress={() => {
          if (next) setTrail([...trail, next]);
        }}
      >
        Next
      </Button>
    </nav>
  );
}
