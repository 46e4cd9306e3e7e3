const NAMED_ENTITIES: Partial<Record<string, string>> = { '&': 'amp', '<': 'lt', '>': 'gt', '"': 'quot', "'": 'apos' };

/** For each character of a secret, the ways in which it may be written. */
type Pattern = readonly (readonly string[])[];

/** Encoders for JSON, URLs, forms and HTML leave letters and digits alone, and differ in which others they escape. */
function spellingsOf(character: string): string[] {
  if (/[a-z0-9]/i.test(character)) return [character];
  const code = character.charCodeAt(0);
  const hex = code.toString(16).padStart(2, '0');
  const spellings = [hex, hex.toUpperCase()].flatMap((digits) => [`\\u00${digits}`, `%${digits}`, `&#x${digits};`]);
  spellings.push(`&#${code};`, `&#0${code};`, `\\${character}`, character);
  if (NAMED_ENTITIES[character]) spellings.push(`&${NAMED_ENTITIES[character]};`);
  if (character === ' ') spellings.push('+');
  return [...new Set(spellings)];
}

/**
 * Returns where the longest match ends, `open` if the text ends before that is known, and nothing if there is none.
 * Every reading is followed, because `%25` may be one character of the secret or three, and `\\` one or two.
 */
function matchAt(text: string, start: number, pattern: Pattern): number | 'open' | undefined {
  let ends = [start];
  for (const spellings of pattern) {
    const next: number[] = [];
    for (const at of ends) {
      for (const spelling of spellings) {
        const end = at + spelling.length;
        if (end > text.length && spelling.startsWith(text.slice(at))) return 'open';
        if (text.startsWith(spelling, at) && !next.includes(end)) next.push(end);
      }
    }
    if (next.length === 0) return undefined;
    ends = next;
  }
  return Math.max(...ends);
}

/** Overwrites secrets with as many asterisks, so that a `Content-Length` and the syntax around them stay valid. */
export class SecretMask {
  private readonly patterns: Pattern[];
  private readonly starts: RegExp;

  /** Each secret is Latin-1 text of a few characters at least. */
  constructor(secrets: readonly string[]) {
    this.patterns = secrets.map((secret) => secret.split('').map(spellingsOf));
    const firsts = new Set(this.patterns.flatMap(([spellings = []]) => spellings.map((one) => one.charCodeAt(0))));
    const escaped = [...firsts].map((code) => `\\x${code.toString(16).padStart(2, '0')}`);
    this.starts = new RegExp(`[${escaped.join('')}]`, 'g');
  }

  /** Masks a whole text, such as a header's value. */
  inText(text: string): string {
    const stream = this.inStream();
    return Buffer.concat([stream.write(Buffer.from(text, 'latin1')), stream.end()]).toString('latin1');
  }

  /**
   * Masks a body in whatever chunks it arrives. `write` returns all but a tail that could begin a secret, so an event
   * that ends in a line break is never delayed. `end` returns that tail.
   */
  inStream(): { write(chunk: Buffer): Buffer; end(): Buffer } {
    let [tail, maskedTail] = ['', Buffer.alloc(0)];
    return {
      write: (chunk) => {
        const text = tail + chunk.toString('latin1');
        const masked = Buffer.concat([maskedTail, chunk]);
        const settled = this.overwrite(text, masked);
        [tail, maskedTail] = [text.slice(settled), masked.subarray(settled)];
        return masked.subarray(0, settled);
      },
      end: () => {
        // No secret has a line break, so one settles every match that is still open.
        this.overwrite(`${tail}\n`, maskedTail);
        return maskedTail;
      },
    };
  }

  /** Masks in `bytes` the secrets of `text`. Returns the offset from which more text could change the result. */
  private overwrite(text: string, bytes: Buffer): number {
    let settled = text.length;
    for (const { index } of text.matchAll(this.starts)) {
      for (const pattern of this.patterns) {
        const end = matchAt(text, index, pattern);
        if (end === 'open') settled = Math.min(settled, index);
        else if (end !== undefined) bytes.fill('*', index, Math.min(end, bytes.length));
      }
    }
    return settled;
  }
}
