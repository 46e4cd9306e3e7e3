import type { z } from 'zod';
import { InputError } from '../core/input-error.js';
import * as value from './values.js';

/** Returns the origin as a browser sends it. A browser extension's has a scheme of its own. */
function parseOrigin(text: string): string {
  const url = /^[\w+.-]+:\/\/[^\s/\\?#@*]+\/?$/.test(text) ? URL.parse(text) : null;
  if (!url) throw new InputError('must be an origin, such as https://app.example, without a path or a wildcard');
  return `${url.protocol}//${url.host}`;
}

function parseHostName(text: string): string {
  const url = /^[^\s/\\?#@*:]+$/.test(text) ? URL.parse(`http://${text}`) : null;
  if (!url) throw new InputError('must be "*" or a host name, such as agent.example, without a port');
  return url.hostname.replace(/\.$/, '');
}

/** Takes the console's address with or without `/console`, and returns its origin. */
function parseConsoleUrl(text: string): string {
  const url = new URL(text);
  if (url.pathname === '/' || url.pathname === '/console') return url.origin;
  throw new InputError(`must be an address such as ${url.origin}: the console cannot be served below another path`);
}

export const consoleUrl = value.baseUrl.transform(value.parsedBy(parseConsoleUrl));

const orAny = (parse: (text: string) => string): z.ZodType<string> =>
  value.text.transform(value.parsedBy((text) => (text === '*' ? text : parse(text))));

export const origin = value.text.transform(value.parsedBy(parseOrigin));

/** The keys that keep web pages from using open routes. */
export const siteKeys = {
  allowed_origins: value
    .listOf(orAny(parseOrigin))
    .default([])
    .describe('Web pages that may make unsigned requests, as in https://app.example; "*" is any.'),
  allowed_hosts: value
    .listOf(orAny(parseHostName))
    .optional()
    .describe('Names that an unsigned request may have as its Host; "*" is any.'),
};
