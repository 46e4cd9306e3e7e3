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

/** The answer is a whole rejection with this code, and the agent has only the requests that it had `before`. */
export function expectRefused(rig: Rig, answer, code: string, before = 0) {
  expect(answer.json).toMatchObject({ decision: 'reject', code, reason: expect.stringMatching(/\w/) });
  expect(CODES_BY_STATUS[answer.status]).toContain(code);
  expect(answer.headers).toMatchObject({ 'cortex-decision': 'reject', 'cortex-posture': answer.json.route_posture });
  expect(rig.agent.received).toHaveLength(before);
}
