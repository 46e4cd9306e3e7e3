import { z } from 'zod';
import { byPrecedence, isPattern, matchesName, type NamePattern, requireNameOrPattern } from '../core/name-patterns.js';
import type { Name } from '../core/names.js';
import * as value from './values.js';

type Peers = ReadonlyMap<Name | NamePattern, string>;

const LABELS = /^[\w-]+(?:\.[\w-]+)*$/;

/** The agent chooses what the `*` stands for, so it must not be able to choose the domain. */
function problemWith(name: Name | NamePattern, url: string): string | undefined {
  const stars = url.split('*').length - 1;
  if (stars === 0) return undefined;
  if (!isPattern(name)) return 'has a "*", so its name must be a pattern, as in "*.agents.aint"';
  if (stars > 1) return 'can have only one "*"';
  const [, afterStar] = new URL(url).hostname.split('*');
  if (afterStar === undefined || /\.[^.]/.test(afterStar)) return undefined;
  return 'needs a domain after the "*", as in http://*.agents.svc, or the agent could name any host';
}

export const peersSchema = value
  .mapOf(z.string().transform(value.parsedBy(requireNameOrPattern)), value.baseUrl)
  .transform((peers, context): Peers => {
    for (const [name, url] of peers) {
      const message = problemWith(name, url);
      if (message) context.addIssue({ code: 'custom', path: [name], message });
    }
    return peers;
  });

/** The URL of a peer's gateway: that of its own entry, or else that of the pattern that wins, with the `*` filled in. */
export function peerUrl(peers: Peers, name: Name): string | undefined {
  const exact = peers.get(name);
  if (exact) return exact;
  const patterns = [...peers.keys()].filter(isPattern).filter((pattern) => matchesName(pattern, name));
  const [pattern] = patterns.sort(byPrecedence);
  if (!pattern) return undefined;
  const star = pattern.indexOf('*');
  const part = name.slice(star, name.length - (pattern.length - star - 1));
  const url = peers.get(pattern)?.replace('*', part);
  return url && LABELS.test(part) && URL.canParse(url) ? url : undefined;
}
