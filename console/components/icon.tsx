import type { VNode } from 'preact';

const PATHS = {
  inbox: 'M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 2h3l1-2H14',
  autonomy: 'M2 5h6m4 0h2M2 11h2m4 0h6M10 3v4M6 9v4',
  activity: 'M1.5 8h3l2-5 3 10 2-5h3',
  actors: 'M8 8a2.75 2.75 0 1 0 0-5.5A2.75 2.75 0 0 0 8 8zM2.5 14c.5-2.5 2.5-3.5 5.5-3.5s5 1 5.5 3.5',
  admit: 'M3.5 8.5l3 3 6-7',
  hold: 'M6 4v8M10 4v8',
  reject: 'M4.5 4.5l7 7M11.5 4.5l-7 7',
  next: 'M6 3.5L10.5 8 6 12.5',
  lock: 'M4 7.5h8v6H4zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
