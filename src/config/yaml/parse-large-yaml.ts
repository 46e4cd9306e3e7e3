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

const isCollection = (event?: Event): boolean => event?.type === EVENT_ID.MAPPING || event?.type === EVENT_ID.SEQUENCE;

/** Where the members of the collection at `parent` begin. Those of a mapping are a key, its value, the next key and so on. */
function membersOf(events: readonly Event[], parent: number): number[] {
  const members: number[] = [];
  for (let index = parent + 1, depth = 0; depth >= 0; index++) {
    if (events[index]?.type === EVENT_ID.POP) depth--;
    else if (depth === 0) members.push(index);
    if (isCollection(events[index])) depth++;
  }
  return members;
}

function startOf(event: Event | undefined): number | undefined {
  if (event?.type === EVENT_ID.SCALAR) return event.valueStart < 0 ? undefined : event.valueStart;
  return event && 'start' in event ? event.start : undefined;
}

function offsetIn(text: string, events: readonly Event[], path: KeyPath): number | undefined {
  const isKey = (step: string, event?: Event): boolean =>
    event?.type === EVENT_ID.SCALAR && isKeyOf(step, getScalarValue(text, event));
  let node = ROOT;
  let offset: number | undefined;
  for (const step of path.map(String)) {
    const members = isCollection(events[node]) ? membersOf(events, node) : [];
    const isMapping = events[node]?.type === EVENT_ID.MAPPING;
    const found = isMapping
      ? members.find((index, position) => position % 2 === 0 && isKey(step, events[index]))
      : members[Number(step)];
    if (found === undefined) break;
    offset = startOf(events[found]) ?? offset;
    node = isMapping ? found + 1 : found;
  }
  return offset;
}

function contentOf(text: string): Pick<ParsedYaml, 'data' | 'anchored'> | undefined {
  const events = parseEvents(text, {});
  const [data, ...others] = constructFromEvents(events, { source: text, schema: SCHEMA, maxTotalMergeKeys: -1 });
  const anchored = new Set<string>();
  for (const event of events)
    if (event.type === EVENT_ID.SCALAR && event.anchorStart >= 0) anchored.add(getScalarValue(text, event));
  return others.length === 0 ? { data, anchored } : undefined;
}

/** Returns a mistake's place and cause in place of the content. */
export function parseLargeYaml(text: string): ParsedYaml | { offset: number | undefined; cause: string } {
  // This parser ignores the version, and under `%YAML 1.1` the other reads `yes` and `010` differently.
  const directive = text.search(/^%YAML\s+1\.1/m);
  if (directive >= 0) return { offset: directive, cause: 'remove the %YAML line: so large a file is read as YAML 1.2' };
  try {
    const content = contentOf(text);
    if (!content) return { offset: 0, cause: 'it has more than one document' };
    // The events take more memory than the data, so they are made again only if something must be located.
    let events: Event[] | undefined;
    return { ...content, offsetOf: (path) => offsetIn(text, (events ??= parseEvents(text, {})), path) };
  } catch (error) {
    if (error instanceof YAMLException) return { offset: error.mark?.position, cause: error.reason };
    throw error;
  }
}
