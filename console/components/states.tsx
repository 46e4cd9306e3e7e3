import type { ComponentChildren, RenderableProps, VNode } from 'preact';
import type { Polled } from '../api/hooks.js';
import { Icon, type IconName } from './icon.js';
import { SafeText } from './text.js';

export function ErrorNotice({ children }: { children: string | undefined }): VNode | null {
  return children ? (
    <p class="notice reject" role="alert">
      <SafeText>{children}</SafeText>
    </p>
  ) : null;
}

export function Empty({ icon, title, children }: RenderableProps<{ icon: IconName; title: string }>): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h3>{title}</h3>
      <p>{children}</p>
    </div>
  );
}

/** Renders polled data, with a warning if the last poll failed. */
export function Loaded<T>({ from, children }: { from: Polled<T>; children: (data: T) => ComponentChildren }): VNode {
  const { data, error, retrying } = from;
  const advice = retrying ? ` ${data ? 'What you see may be out of date. ' : ''}Trying again.` : '';
  return (
    <>
      <ErrorNotice>{error && error + advice}</ErrorNotice>
      {data ? children(data) : !error && <p class="loading">Loading…</p>}
    </>
  );
}
