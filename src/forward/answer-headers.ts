import type { IncomingHttpHeaders } from 'node:http';
import { connectionOptions, HOP_BY_HOP } from '../admission/agent-headers.js';
import type { Permit } from '../admission/permit.js';

export type AnswerHeaders = Record<string, string | string[]>;

/** The agent's headers as the caller gets them. The agent cannot speak for the gateway. */
export function answerHeaders(permit: Permit, fromAgent: IncomingHttpHeaders): AnswerHeaders {
  const thisHopOnly = connectionOptions(fromAgent.connection?.toString());
  const headers: AnswerHeaders = {};
  for (const [name, value] of Object.entries(fromAgent)) {
    if (value === undefined || HOP_BY_HOP.has(name) || name.startsWith('cortex-') || thisHopOnly.includes(name))
      continue;
    headers[name] = value;
  }
  return Object.assign(headers, permitHeaders(permit));
}

/** What the gateway says of itself in the answer to a request that it let through. */
export function permitHeaders({ posture, receipt }: Permit): Record<string, string> {
  const headers: Record<string, string> = { 'cortex-decision': 'admit', 'cortex-posture': posture };
  if (receipt) headers['cortex-receipt'] = receipt;
  return headers;
}
