import { InputError, messageOf } from '../core/input-error.js';
import { isJson, printable } from '../core/text.js';
import { type Defaults, INJECT_LABEL, optsIn } from './annotations.js';
import { podPatch } from './pod-patch.js';
import { type Edit, type Path, valueAt } from './pod.js';
import { editYaml, parseYaml } from './yaml-edit.js';

/** Deployments, StatefulSets, DaemonSets, ReplicaSets, Jobs and their like keep their pod at spec.template. */
const POD_PATHS = new Map<unknown, Path>([
  ['Pod', []],
  ['PodTemplate', ['template']],
  ['CronJob', ['spec', 'jobTemplate', 'spec', 'template']],
]);

const SEPARATOR = /^(---(?:[ \t]+#.*|[ \t]*)(?:\r?\n|$))/m;

const prefixPaths = (path: Path, edits: Edit[]): Edit[] =>
  edits.map((edit) => ({ ...edit, path: [...path, ...edit.path] }));
const listAt = (object: unknown, path: Path): unknown[] => [valueAt(object, path) ?? []].flat();

function editsFor(object: unknown, defaults: Defaults): Edit[] {
  const [kind, name] = [valueAt(object, ['kind']), valueAt(object, ['metadata', 'name'])];
  if (typeof kind !== 'string' || kind.endsWith('List')) {
    const items = listAt(object, ['items']);
    if (items.length > 0)
      return items.flatMap((item, index) => prefixPaths(['items', index], editsFor(item, defaults)));
  }
  const path = POD_PATHS.get(kind) ?? ['spec', 'template'];
  const pod = valueAt(object, path);
  const claims = listAt(object, ['spec', 'volumeClaimTemplates']).map((claim) => valueAt(claim, ['metadata', 'name']));
  try {
    if (pod !== undefined && optsIn(object) && !optsIn(pod))
      throw new InputError(`the label ${INJECT_LABEL} belongs on the pod template, at ${path.join('.')}`);
    return prefixPaths(path, podPatch(pod, defaults, claims));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const title = [kind, name].filter((part) => typeof part === 'string').join(' ');
    throw new InputError(printable(`${title}: ${error.message}`));
  }
}

export function applyEdits<Data>(data: Data, edits: readonly Edit[]): Data {
  const copy = structuredClone(data);
  for (const edit of edits) {
    const parent = valueAt(copy, edit.path.slice(0, -1)) as object;
    const key = edit.path.at(-1) ?? '';
    if (edit.op === 'remove') Reflect.deleteProperty(parent, key);
    else if (Array.isArray(parent)) parent.splice(Number(key), 0, edit.value);
    else Reflect.set(parent, key, edit.value);
  }
  return copy;
}

function injectDocument(text: string, firstLine: number, defaults: Defaults): string {
  const document = parseYaml(text);
  const [problem] = document.errors;
  let data: unknown;
  try {
    if (problem) throw new Error(problem.message.replace(/ at line \d+[^]*/, ''));
    data = document.toJS();
  } catch (error) {
    throw new InputError(printable(`line ${firstLine + (problem?.linePos?.[0].line ?? 1) - 1}: ${messageOf(error)}`));
  }
  const edits = editsFor(data, defaults);
  if (edits.length === 0) return text;
  return isJson(text) ? `${JSON.stringify(applyEdits(data, edits), null, 2)}\n` : editYaml(text, edits);
}

/** Adds a gateway to each pod that opts in, in YAML or JSON. Other documents are kept byte for byte. */
export function injectManifest(text: string, defaults: Defaults): string {
  let line = 1;
  const parts = text.split(SEPARATOR).map((part, index) => {
    const firstLine = line;
    line += part.split('\n').length - 1;
    return index % 2 === 1 ? part : injectDocument(part, firstLine, defaults);
  });
  return parts.join('');
}
