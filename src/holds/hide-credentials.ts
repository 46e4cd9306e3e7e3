import { createScanner } from 'jsonc-parser';

const HIDDEN = '[hidden]';
const CREDENTIAL =
  /token(?!i[sz])|secret(?!ar)|pass(?:word|wd|phrase)|(?:api|access|private)[_-]?key|signature|credential|authorization/i;
/** As in `max_tokens=100`, which counts a model's tokens. */
const TOKEN_COUNT = /tokens|token[_-]?(?:count|limit|budget)/i;

function isCredential(name: string, value: string): boolean {
  return CREDENTIAL.test(name) && !(TOKEN_COUNT.test(name) && /^\d{1,9}$/.test(value));
}

/** Hides the values in a form body, or a query, whose names say that they are credentials. */
export function hideInForm(form: string): string {
  return form.replace(/[^&;]+/g, (pair) => {
    const start = pair.indexOf('=') + 1;
    const name = pair.slice(0, start);
    return isCredential(name, pair.slice(start)) ? name + HIDDEN : pair;
  });
}

export function hideInTarget(target: string): string {
  const start = target.search(/[?;]/) + 1;
  return start === 0 ? target : target.slice(0, start) + hideInForm(target.slice(start));
}

/** Hides every string and number under such a name, at any depth. The rest stays as it was written, valid JSON or not. */
export function hideInJson(text: string): string {
  const scanner = createScanner(text, true);
  /** For each open object or array: the credential's name that it stands under, or ''. */
  const enclosing: string[] = [];
  let [name, kept, copiedTo] = ['', '', 0];
  for (scanner.scan(); scanner.getTokenLength() > 0;) {
    const [start, end, value] = [scanner.getTokenOffset(), scanner.getPosition(), scanner.getTokenValue()];
    const first = text.charAt(start);
    const outer = enclosing.at(-1) ?? '';
    scanner.scan();
    if (text.charAt(scanner.getTokenOffset()) === ':') name = CREDENTIAL.test(value) ? value : '';
    else if (first === '{' || first === '[') enclosing.push(name || outer);
    else if (first === '}' || first === ']') enclosing.pop();
    else if (/["\d-]/.test(first) && isCredential(name || outer, value)) {
      kept += `${text.slice(copiedTo, start)}"${HIDDEN}"`;
      copiedTo = end;
    }
    if ('{[]},'.includes(first)) name = '';
  }
  return kept + text.slice(copiedTo);
}
