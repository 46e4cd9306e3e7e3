import { a2a } from './a2a.js';
import { mcp } from './mcp.js';
import type { ProtocolDefinition } from './protocol-interface.js';

/** To add a protocol, write its file in this folder and list it here. */
const REGISTERED = [mcp, a2a] as const;

export type Protocol = (typeof REGISTERED)[number]['name'];
export const PROTOCOL_DEFINITIONS: readonly ProtocolDefinition<Protocol>[] = REGISTERED;
export const PROTOCOLS = PROTOCOL_DEFINITIONS.map(({ name }) => name) as [Protocol, ...Protocol[]];
