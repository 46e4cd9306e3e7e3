import { chmodSync, chownSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { type Document, isMap, isScalar, parseDocument, visit, YAMLMap } from 'yaml';
import { readTextFile } from '../config/yaml-file.js';
import { causeOf, codeOf, InputError } from '../core/input-error.js';
import { isJson } from '../core/text.js';

/** Preserves comments, `${NAME}` and line ends, and keeps a JSON config as JSON. */
export function edited(text: string, edit: (document: Document) => void): string {
  const document: Document = parseDocument(text, { uniqueKeys: false });
  edit(document);
  if (isJson(text)) return `${JSON.stringify(document.toJS(), null, 2)}\n`;
  const written = document.toString({ lineWidth: 0, flowCollectionPadding: true });
  return text.includes('\r\n') ? written.replace(/\r?\n/g, '\r\n') : written;
}

/** Adds an entry to a top-level mapping. */
export function withEntry(text: string, section: string, name: string, entry: object): string {
  return edited(text, (document) => {
    const existing = document.get(section, true);
    if (existing !== undefined && !isMap(existing) && !isScalar(existing)) {
      throw new InputError(`${section} is an alias in the config, so add ${name} by hand`);
    }
    const map = isMap(existing) ? existing : new YAMLMap();
    if (isScalar(existing)) map.commentBefore = [existing.commentBefore, existing.comment].filter(Boolean).join('\n');
    if (map.items.length === 0) map.flow = false;
    map.add(document.createPair(name, entry));
    document.set(section, map);
  });
}

/** Removes the entries whose keys match from top-level mappings. */
export function withoutEntries(text: string, sections: readonly string[], matches: (key: string) => boolean): string {
  return edited(text, (document) => {
    for (const map of sections.map((section) => document.get(section, true)).filter((node) => isMap(node))) {
      map.items = map.items.filter(({ key }) => !(isScalar(key) && key.value !== '<<' && matches(String(key.value))));
    }
    const anchors = new Set<string | undefined>();
    visit(document, {
      Value: (_key, { anchor }) => void anchors.add(anchor),
      Alias(_key, { source }) {
        if (!anchors.has(source))
          throw new InputError(
            `the entry has the anchor &${source}, which the config uses elsewhere, so remove it by hand`,
          );
      },
    });
  });
}

/**
 * Replaces a file atomically, so that a running gateway never reads half of it. If `edit` throws, nothing changes. The
 * temporary file is also the lock, so a concurrent edit is refused rather than lost.
 */
export function replaceFile(file: string, edit: (text: string) => string): void {
  readTextFile(file);
  const real = realpathSync(file);
  const lockFile = `${real}.lock`;
  try {
    writeFileSync(lockFile, '', { flag: 'wx', mode: 0o600 });
  } catch (error) {
    const busy = `another command is changing it; if none is, remove ${lockFile}`;
    throw new InputError(`cannot change ${file}: ${codeOf(error) === 'EEXIST' ? busy : causeOf(error)}`);
  }
  try {
    const { mode, uid, gid } = statSync(real);
    writeFileSync(lockFile, edit(readTextFile(real)), { flush: true });
    if (process.getuid?.() === 0) chownSync(lockFile, uid, gid);
    chmodSync(lockFile, mode);
    renameSync(lockFile, real);
  } catch (error) {
    rmSync(lockFile, { force: true });
    throw codeOf(error) === undefined ? error : new InputError(`cannot change ${file}: ${causeOf(error)}`);
  }
}
