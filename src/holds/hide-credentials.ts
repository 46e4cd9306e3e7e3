import { unescape } from 'node:querystring';
import { createScanner } from 'jsonc-parser';

const HIDDEN = '[hidden]';
/** These count anywhere in a name, except in words such as "tokenizer" and "secretary". */
const CREDENTIAL_WORD =
  /token(?!i[sz])|secret(?!ar)|pass(?:word|wd|phrase)|(?:api|access|private)[\W_]?key|signature|credential|authorization/i;
/** These count only as a name's last word, because they are also parts of ordinary ones. */
const SHORT_CREDENTIAL_WORD = /(?<![a-z])(?:auth|cookie|jwt|pwd|sig)\]?$/i;
/** As in `max_tokens=100`, which counts a model's tokens. */
const TOKEN_COUNT = /tokens|token[_-]?(?:count|limit|budget)/i;

function namesCredential(name: string): boolean {
  return CREDENTIAL_WORD.test(name) || SHORT_CREDENTIAL_WORD.test(name);
}

function isCredential(name: string, value: string): boolean {
  return namesCredential(name) && !(TOKEN_COUNT.test(name) && /^\d{1,9}$/.test(value));
}

/** Hides the values in a form body, or a query, whose names say that they are credentials. */
function hideInForm(form: string): string {
  return form.replace(/[^&;]+/g, (pair) => {
    const start = pair.indexOf('=') + 1;
    const name = start > 0 ? unescape(pair.slice(0, start - 1)) : '';
    return isCredential(name, pair.slice(start)) ? pair.slice(0, start) + HIDDEN : pair;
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
    if (text.charAt(scanner.getTokenOffset()) === ':') name = namesCredential(value) ? value : '';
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

/** Hides each field of a multipart form that has such a name, and the credentials within the other parts. */
function hideInMultipart(text: string, boundary: string): string {
  const hideInPart = (part: string): string => {
    const [, head, value] = /^(.*?\r?\n\r?\n)(.*?)(?:\r?\n)?$/s.exec(part) ?? [];
    if (head === undefined || value === undefined) return part;
    const name = /;\s*name="?([^";\r\n]*)/i.exec(head)?.[1] ?? '';
    return head + (isCredential(name, value) ? HIDDEN : hideInBody(value)) + part.slice(head.length + value.length);
  };
  return text.split(`--${boundary}`).map(hideInPart).join(`--${boundary}`);
}

/** Hides the credentials in JSON, a form, an event stream or a multipart form. All but the last are known by their look. */
export function hideInBody(text: string, contentType = ''): string {
  if (/^\s*[{[]/.test(text)) return hideInJson(text);
  const boundary = /^multipart\/.*;\s*boundary="?([^";]+)/i.exec(contentType)?.[1];
  if (boundary) return hideInMultipart(text, boundary.trimEnd());
  if (/^\s*(?:data|event|id|retry)?:/.test(text)) return text.replace(/(?<=(?:^|[\r\n])data:)[^\r\n]*/g, hideInJson);
  return /x-www-form-urlencoded/i.test(contentType) || /^[^\s=]+=\S*\s*$/.test(text) ? hideInForm(text) : text;
}
