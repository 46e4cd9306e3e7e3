import type { ComponentChildren, VNode } from 'preact';
import type { Polled } from '../api/hooks.js';
import { Icon, type IconName } from './icon.js';
import { Text } from './text.js';

export function Problem({ children }: { children: string | undefined }): VNode | null {
  return children ? (
    <p class="notice reject" role="alert">
      <Text>{children}</Text>
    </p>
  ) : null;
}

export function Empty({
  icon,
  title,
  children,
}: {
  icon: IconName;
  title: string;
  children: ComponentChildren;
}): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h3>{title}</h3>
      <p>{children}</p>
    </div>
  );
}

/** Shows what was read, and says so when that is no longer up to date. */
export function Loaded<T>({ from, children }: { from: Polled<T>; children: (data: T) => ComponentChildren }): VNode {
  const { data, error } = from;
  return (
    <>
      <Problem>{error && `${error} ${data ? 'What you see may be out of date. ' : ''}Trying again.`}</Problem>
      {data ? children(data) : !error && <p class="loading">Loading…</p>}
    </>
  );
}
