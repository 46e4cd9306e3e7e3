// `parseYaml` needs about ten seconds and a gigabyte for 100,000 actors. This parser needs a tenth of the time and a
// fifth of the memory, but refuses some texts that configs have always been allowed, and explains mistakes less well.
import {
  constructFromEvents,
  CORE_SCHEMA,
  type Event,
  EVENT_ID,
  getScalarValue,
  mergeTag,
  parseEvents,
  YAMLException,
} from 'js-yaml';
import { isKeyOf, type KeyPath, type ParsedYaml } from './parsed-yaml.js';

const SCHEMA = CORE_SCHEMA.withTags(mergeTag);
/** The first event opens the document. */
const ROOT = 1;

/** The type of each of the parser's events, and where its text lies. This takes a tenth of the events' own memory. */
interface Outline {
  types: Uint8Array;
  /** Negative where an event has no text. */
  starts: Int32Array;
  ends: Int32Array;
}

function outlineOf(events: readonly Event[]): Outline {
  const { length } = events;
  const [types, starts, ends] = [new Uint8Array(length), new Int32Array(length).fill(-1), new Int32Array(length)];
  for (const [index, event] of events.entries()) {
    types[index] = event.type;
    if (event.type === EVENT_ID.SCALAR) [starts[index], ends[index]] = [event.valueStart, event.valueEnd];
    else if ('start' in event) starts[index] = event.start;
  }
  return { types, starts, ends };
}

const isCollection = (type?: number): boolean => type === EVENT_ID.MAPPING || type === EVENT_ID.SEQUENCE;

/** Where the members of the collection at `parent` begin. Those of a mapping are a key, its value, the next key and so on. */
function membersOf(types: Outline['types'], parent: number): number[] {
  const members: number[] = [];
  for (let index = parent + 1, depth = 0; depth >= 0; index++) {
    if (types[index] === EVENT_ID.POP) depth--;
    else if (depth === 0) members.push(index);
    if (isCollection(types[index])) depth++;
  }
  return members;
}

/** A key that is written with an escape is not found, so its parent's place is given. */
function offsetIn(text: string, { types, starts, ends }: Outline, path: KeyPath): number | undefined {
  const isKey = (step: string, index: number): boolean =>
    types[index] === EVENT_ID.SCALAR && isKeyOf(step, text.slice(starts[index], ends[index]));
  let node = ROOT;
  let offset: number | undefined;
  for (const step of path.map(String)) {
    const members = isCollection(types[node]) ? membersOf(types, node) : [];
    const isMapping = types[node] === EVENT_ID.MAPPING;
    const found = isMapping
      ? members.find((index, position) => position % 2 === 0 && isKey(step, index))
      : members[Number(step)];
    if (found === undefined) break;
    const start = starts[found] ?? -1;
    if (start >= 0) offset = start;
    node = isMapping ? found + 1 : found;
  }
  return offset;
}

/** The result does not refer to the events, which take more memory than the data. */
function contentOf(text: string): (Pick<ParsedYaml, 'data' | 'anchored'> & { outline: Outline }) | undefined {
  const events = parseEvents(text, {});
  const [data, ...others] = constructFromEvents(events, { source: text, schema: SCHEMA, maxTotalMergeKeys: -1 });
  const anchored = new Set<string>();
  for (const event of events)
    if (event.type === EVENT_ID.SCALAR && event.anchorStart >= 0) anchored.add(getScalarValue(text, event));
  return others.length === 0 ? { data, anchored, outline: outlineOf(events) } : undefined;
}

/** Returns a mistake's place and cause in place of the content. */
export function parseLargeYaml(text: string): ParsedYaml | { offset: number | undefined; cause: string } {
  // This parser ignores the version, and under `%YAML 1.1` the other reads `yes` and `010` differently.
  const directive = text.search(/^%YAML\s+1\.1/m);
  if (directive >= 0) return { offset: directive, cause: 'remove the %YAML line: so large a file is read as YAML 1.2' };
  try {
    const content = contentOf(text);
    if (!content) return { offset: 0, cause: 'it has more than one document' };
    const { data, anchored, outline } = content;
    return { data, anchored, offsetOf: (path) => offsetIn(text, outline, path) };
  } catch (error) {
    if (error instanceof YAMLException) return { offset: error.mark?.position, cause: error.reason };
    throw error;
  }
}
