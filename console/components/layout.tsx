import type { ComponentChildren, VNode } from 'preact';
import { formatDateTime, formatRelative } from './format.js';

export function Heading({
  title,
  lead,
  children,
}: {
  title: string;
  lead: string;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="heading">
      <div>
        <h1>{title}</h1>
        <p class="muted">{lead}</p>
      </div>
      {children}
    </div>
  );
}

/** One entry of a `<dl class="facts">`. Renders nothing without children. */
export function Fact({ name, children }: { name: string; children: ComponentChildren }): VNode | null {
  return children ? (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  ) : null;
}

export function RelativeTime({ at }: { at: string }): VNode {
  return (
    <time dateTime={at} title={formatDateTime(at)}>
      {formatRelative(at)}
    </time>
  );
}
