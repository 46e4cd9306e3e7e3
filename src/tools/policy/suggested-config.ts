import { type Document, isAlias, isMap, isSeq, type Node, Scalar, YAMLMap, YAMLSeq } from 'yaml';
import type { Snapshot } from '../../config/snapshot.js';
import { InputError } from '../../core/input-error.js';
import { SUGGESTED_INTENTS, type SuggestedRoute } from './suggest.js';

/**
 * The mapping or list at `path`, which is made if the config leaves it out or empty. It refuses to change more than the
 * difference shows: an anchor's other uses would change too, and a new key would replace the one that `<<` brings.
 */
function collectionAt<Kind extends YAMLMap | YAMLSeq>(
  document: Document,
  path: (string | number)[],
  empty: Kind,
): Kind {
  const parent = path.length > 1 ? collectionAt(document, path.slice(0, -1), new YAMLMap()) : document.contents;
  const found = document.getIn(path, true) as Node | undefined;
  if (isAlias(found) || found?.anchor !== undefined || (!found && isMap(parent) && parent.has('<<')))
    throw new InputError(
      `${path.join('.')} is shared through an anchor, an alias or "<<" in the config. Write it out, and run this again`,
    );
  if (isMap(found) || isSeq(found)) {
    found.flow = false;
    return document.getIn(path, true) as Kind;
  }
  document.setIn(path, empty);
  return empty;
}

function commented<Kind extends Node>(node: Kind, comment: string): Kind {
  return Object.assign(node, { comment: ` ${comment}` });
}

/** Adds the routes, their calls and their intents to a config, after what it has. */
export function addSuggestions(document: Document, { intents }: Snapshot, suggested: readonly SuggestedRoute[]): void {
  for (const action of new Set(suggested.flatMap(({ keys, index }) => (index === undefined ? keys.action : [])))) {
    if (intents.has(action)) continue;
    const intent = document.createNode(SUGGESTED_INTENTS[action], { flow: true });
    collectionAt(document, ['policy', 'intents'], new YAMLMap()).set(action, intent);
  }
  for (const { keys, index, calls, comment } of suggested) {
    const routes = collectionAt(document, ['policy', 'routes'], new YAMLSeq());
    if (index === undefined) {
      const route = document.createNode(keys, { flow: !keys.protocol });
      routes.add(keys.protocol ? Object.assign(route, { commentBefore: ` ${comment}` }) : commented(route, comment));
    }
    for (const call of calls) {
      const path = ['policy', 'routes', index ?? routes.items.length - 1, 'calls'];
      collectionAt(document, path, new YAMLMap()).set(call.entry, commented(new Scalar(call.effect), call.comment));
    }
  }
}
