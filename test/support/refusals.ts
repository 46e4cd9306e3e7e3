import { expect } from 'vitest';
import type { Rig } from './rig.js';

const CODES_BY_STATUS = {
  400: ['bad_request'],
  401: ['unsigned', 'malformed_proof', 'stale_proof', 'replayed_proof', 'bad_proof'],
  403: ['no_route', 'sender_mismatch', 'wrong_recipient', 'not_yours', 'below_floor', 'denied'],
  404: ['not_found'],
  408: ['request_timeout'],
  409: ['conflict'],
  413: ['too_large'],
  415: ['unsupported_body'],
  429: ['rate_limited', 'too_many_holds'],
  503: ['unavailable'],
};

/** Checks that the response is a well-formed rejection with this code, and that the agent has only `before` requests. */
export function expectRefused(rig: Rig, response, code: string, before = 0) {
  expect(response.json).toMatchObject({ decision: 'reject', code, reason: expect.stringMatching(/\w/) });
  expect(CODES_BY_STATUS[response.status]).toContain(code);
  expect(response.headers).toMatchObject({
    'cortex-decision': 'reject',
    'cortex-posture': response.json.route_posture,
  });
  expect(rig.agent.received).toHaveLength(before);
}
