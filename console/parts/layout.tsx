import type { ComponentChildren, VNode } from 'preact';
import { formatMoment, formatRelative } from './format.js';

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

/** One entry of a `<dl class="facts">`, or none where there is nothing to say. */
export function Fact({ name, children }: { name: string; children: ComponentChildren }): VNode | null {
  return children ? (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  ) : null;
}

export function When({ at }: { at: string }): VNode {
  return (
    <time dateTime={at} title={formatMoment(at)}>
      {formatRelative(at)}
    </time>
  );
}
