import type { RenderableProps, VNode } from 'preact';
import { formatDateTime, formatRelative } from './format.js';
import { SafeText } from './text.js';

export function Heading({ title, lead, children }: RenderableProps<{ title: string; lead: string }>): VNode {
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

type FactProps = RenderableProps<{ name: string; text?: string; code?: string }>;

/** One entry of a `<dl class="facts">`, with untrusted `text` or `code`, or with children. Renders nothing if empty. */
export function Fact({ name, text, code, children }: FactProps): VNode | null {
  const untrusted = code ?? text;
  const content = untrusted ? <SafeText lines={!code}>{untrusted}</SafeText> : children;
  return content ? (
    <>
      <dt>{name}</dt>
      <dd>{code ? <code>{content}</code> : content}</dd>
    </>
  ) : null;
}

export function RelativeTime({ at }: { at: string }): VNode {
  return (
    <time dateTime={at} title={formatDateTime(at)}>
      {formatRelative(at)}
    </time>
  );
}
