import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { Switch } from '../parts/controls.js';
import { counted } from '../parts/format.js';
import { hasUnseen, Text } from '../parts/text.js';
import { layOutJson } from './json-layout.js';

const SHOWN_AT_FIRST = 32_000;

interface BodyProps {
  title: string;
  body: string;
  isBase64?: boolean;
  /** The gateway kept only this much of it. */
  truncated?: boolean;
}

function decodeLossily(base64: string): string {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes);
}

/** A body in full. It has no scroll box of its own, in which an ending could hide. */
export function Body({ title, body, isBase64 = false, truncated = false }: BodyProps): VNode {
  const [mode, setMode] = useState<'readable' | 'raw'>('readable');
  const [whole, setWhole] = useState(false);
  const { decoded, tokens, unseen } = useMemo(() => {
    const text = isBase64 ? decodeLossily(body) : body;
    return {
      decoded: text,
      tokens: text.length <= SHOWN_AT_FIRST ? layOutJson(text) : undefined,
      unseen: hasUnseen(text),
    };
  }, [body, isBase64]);
  const text = mode === 'raw' ? body : decoded;
  const left = whole ? 0 : Math.max(0, text.length - SHOWN_AT_FIRST);
  const content = useMemo(
    () =>
      mode === 'readable' && tokens ? (
        tokens.map((token) =>
          token.kind === 'layout' ? (
            token.text
          ) : (
            <span class={token.kind}>
              <Text>{token.text}</Text>
            </span>
          ),
        )
      ) : (
        <Text lines>{text.slice(0, text.length - left)}</Text>
      ),
    [mode, tokens, text, left],
  );
  const cut = left > 0 && (
    <p class="notice hold">
      Cut here: {counted(left, 'more character')} to read.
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
          {counted(text.length, 'character')}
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
      {unseen && <p class="notice hold">It has invisible or control characters. They are spelled out by code point.</p>}
      {tokens?.some(({ kind }) => kind === 'repeated') && (
        <p class="notice hold">A key is repeated. Programs differ on which of its values counts.</p>
      )}
      {body === '' ? (
        <p class="muted">It is empty.</p>
      ) : (
        <pre class={text.length > SHOWN_AT_FIRST ? `${mode} long` : mode}>{content}</pre>
      )}
      {cut}
      {truncated && <p class="notice hold">Cut here: the gateway kept no more of it.</p>}
    </section>
  );
}
