import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { startOf } from '../../src/core/text.js';
import { Switch } from '../components/controls.js';
import { pluralize } from '../components/format.js';
import { hasInvisible, SafeText } from '../components/text.js';
import { layOutForm, layOutJson, type Token, unescaped } from './json-layout.js';

const PREVIEW_LENGTH = 32_000;

interface BodyProps {
  title: string;
  body: string;
  isBase64?: boolean;
  contentType?: string;
  /** The gateway stored only the start of the body. */
  truncated?: boolean;
}

function decodeLossily(base64: string): string {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes);
}

function tokensOf(text: string, contentType = ''): Token[] | undefined {
  if (text.length > PREVIEW_LENGTH) return undefined;
  const isForm = /^application\/x-www-form-urlencoded/i.test(contentType) && text.includes('=');
  return layOutJson(text) ?? (isForm ? layOutForm(text) : undefined);
}

function TokenText({ token }: { token: Token }): VNode {
  const text = unescaped(token);
  const needsFrame = /["\n]/.test(text.slice(1, -1));
  return (
    <span class={needsFrame ? `${token.kind} framed` : token.kind}>
      <SafeText lines>{text}</SafeText>
    </span>
  );
}

/** Shows a body without a scroll box of its own, in which a reviewer could miss the end. */
export function Body({ title, body, isBase64 = false, contentType, truncated = false }: BodyProps): VNode {
  const [mode, setMode] = useState<'readable' | 'raw'>('readable');
  const [whole, setWhole] = useState(false);
  const { decoded, tokens, invisible } = useMemo(() => {
    const text = isBase64 ? decodeLossily(body) : body;
    const found = tokensOf(text, contentType);
    return { decoded: text, tokens: found, invisible: hasInvisible(found?.map(unescaped).join('') ?? text) };
  }, [body, isBase64, contentType]);
  const text = mode === 'raw' ? body : decoded;
  const left = whole ? 0 : Math.max(0, text.length - PREVIEW_LENGTH);
  const content = useMemo(
    () =>
      mode === 'readable' && tokens ? (
        tokens.map((token) => (token.kind === 'layout' ? token.text : <TokenText token={token} />))
      ) : (
        <SafeText lines>{startOf(text, text.length - left)}</SafeText>
      ),
    [mode, tokens, text, left],
  );
  const cut = left > 0 && (
    <p class="notice hold">
      Cut here: {pluralize(left, 'more character')} to read.
      <button
        onClick={() => {
          setWhole(true);
        }}
      >
        Show all
      </button>
    </p>
  );

  return (
    <section class="body" aria-label={title}>
      <div class="row">
        <h3>{title}</h3>
        <span class="muted grow">
          {pluralize(text.length, 'character')}
          {left > 0 && ', not all shown'}
        </span>
        {(tokens ?? isBase64) && (
          <Switch
            label="Rendering"
            value={mode}
            onChange={setMode}
            options={[
              ['readable', 'Readable'],
              ['raw', isBase64 ? 'Base64' : 'Raw'],
            ]}
          />
        )}
      </div>
      {isBase64 && (
        <p class="notice hold">This is not UTF-8 text. Each � stands for other bytes, which Base64 shows exactly.</p>
      )}
      {invisible && (
        <p class="notice hold">It has invisible or control characters. They are spelled out by code point.</p>
      )}
      {tokens?.some(({ kind }) => kind === 'repeated') && (
        <p class="notice hold">A key is repeated. Programs differ on which of its values counts.</p>
      )}
      {body === '' ? (
        <p class="muted">It is empty.</p>
      ) : (
        <pre class={text.length > PREVIEW_LENGTH ? `${mode} long` : mode}>{content}</pre>
      )}
      {cut}
      {truncated && <p class="notice hold">Cut here: the gateway kept no more of it.</p>}
    </section>
  );
}
