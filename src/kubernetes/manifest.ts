import { InputError } from '../core/input-error.js';
import { printable } from '../core/text.js';
import { type Defaults, INJECT_LABEL } from './annotations.js';
import { type ManifestPart, readManifest } from './manifest-text/parts.js';
import { type Edit, listAt, type Path, valueAt } from './pod.js';
import { mendService, type Workload } from './services.js';
import { labelOutsideTemplates, replicaProblem, templatesIn, warningsFor } from './workload.js';

/** One Kubernetes object: a whole document, or an item of a list at `path`. */
interface Entry {
  part: ManifestPart;
  path: Path;
  object: unknown;
  title: string;
}

export interface InjectedManifest {
  text: string;
  /** For the user, each led by the object that it is about. */
  notes: string[];
}

function entriesOf(part: ManifestPart, path: Path = []): Entry[] {
  const object = valueAt(part.data, path);
  const [kind, name] = [valueAt(object, ['kind']), valueAt(object, ['metadata', 'name'])];
  const items = typeof kind !== 'string' || kind.endsWith('List') ? listAt(object, ['items']) : [];
  if (items.length > 0) return items.flatMap((_item, index) => entriesOf(part, [...path, 'items', index]));
  return [{ part, path, object, title: [kind, name].filter((word) => typeof word === 'string').join(' ') }];
}

function about<Result>({ title }: Entry, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof InputError ? new InputError(printable(`${title}: ${error.message}`)) : error;
  }
}

/**
 * Adds a gateway to each pod that opts in, in YAML or JSON, and mends the Services that would go round one. Other
 * documents are kept byte for byte.
 */
export function injectManifest(text: string, defaults: Defaults): InjectedManifest {
  const parts = readManifest(text);
  const entries = parts.flatMap((part) => entriesOf(part));
  const edits = new Map(parts.map((part): [ManifestPart, Edit[]] => [part, []]));
  const notes: string[] = [];
  const record = ({ part, path, title }: Entry, within: Path, changes: Edit[], said: string[]): void => {
    edits.get(part)?.push(...changes.map((edit) => ({ ...edit, path: [...path, ...within, ...edit.path] })));
    notes.push(...said.map((note) => `${title}: ${note}`));
  };

  const workloads = entries.flatMap((entry) =>
    about(entry, (): Workload[] => {
      const { object, title } = entry;
      const templates = templatesIn(object, defaults);
      for (const template of templates) {
        const problem = replicaProblem(object, template);
        if (problem) throw new InputError(problem);
        record(entry, template.path, template.injection?.edits ?? [], warningsFor(object, template));
      }
      const stray = labelOutsideTemplates(object, templates)?.join('.');
      const advice = `${INJECT_LABEL} at ${stray} is on no pod template, so only the chart's webhook can give its pods a gateway.`;
      if (stray) record(entry, [], [], [advice]);
      return templates.map((template) => ({
        ...template,
        title,
        namespace: valueAt(object, ['metadata', 'namespace']),
      }));
    }),
  );
  for (const entry of entries.filter(({ object }) => valueAt(object, ['kind']) === 'Service')) {
    const mended = about(entry, () => mendService(entry.object, workloads));
    record(entry, [], mended.edits, mended.notes);
  }
  const written = [...edits].map(([part, changes]) => (changes.length > 0 ? part.edit(changes) : part.text));
  return { text: written.join(''), notes };
}
