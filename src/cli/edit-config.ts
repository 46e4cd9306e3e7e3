import { chmodSync, chownSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { isMap, isScalar, parseDocument, YAMLMap } from 'yaml';
import { readTextFile } from '../config/yaml-file.js';
import { causeOf, codeOf, InputError } from '../core/input-error.js';
import { isJson } from '../core/text.js';

/** The config with one more entry in a top-level mapping. Comments and `${NAME}` stay, and JSON stays JSON. */
export function withEntry(text: string, section: string, name: string, entry: object): string {
  const document = parseDocument(text, { uniqueKeys: false });
  const present = document.get(section, true);
  if (present !== undefined && !isMap(present) && !isScalar(present)) {
    throw new InputError(`${section} is an alias in the config, so add ${name} by hand`);
  }
  const map = isMap(present) ? present : new YAMLMap();
  if (isScalar(present)) map.commentBefore = [present.commentBefore, present.comment].filter(Boolean).join('\n');
  if (map.items.length === 0) map.flow = false;
  map.add(document.createPair(name, entry));
  document.set(section, map);
  if (isJson(text)) return `${JSON.stringify(document.toJS(), null, 2)}\n`;
  const edited = document.toString({ lineWidth: 0, flowCollectionPadding: true });
  return text.includes('\r\n') ? edited.replace(/\r?\n/g, '\r\n') : edited;
}

/**
 * Replaces a file in one step, so that a running gateway never reads half of it. If `edit` throws, nothing changes.
 * The draft is also the lock: of two edits at once, one is refused rather than lost.
 */
export function replaceFile(file: string, edit: (text: string) => string): void {
  readTextFile(file);
  const real = realpathSync(file);
  const draft = `${real}.lock`;
  try {
    writeFileSync(draft, '', { flag: 'wx', mode: 0o600 });
  } catch (error) {
    const busy = `another command is changing it; if none is, remove ${draft}`;
    throw new InputError(`cannot change ${file}: ${codeOf(error) === 'EEXIST' ? busy : causeOf(error)}`);
  }
  try {
    const { mode, uid, gid } = statSync(real);
    writeFileSync(draft, edit(readTextFile(real)), { flush: true });
    if (process.getuid?.() === 0) chownSync(draft, uid, gid);
    chmodSync(draft, mode);
    renameSync(draft, real);
  } catch (error) {
    rmSync(draft, { force: true });
    throw codeOf(error) === undefined ? error : new InputError(`cannot change ${file}: ${causeOf(error)}`);
  }
}
