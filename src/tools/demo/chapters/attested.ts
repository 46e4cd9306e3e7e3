import { outcomeOf } from '../../../client/transport.js';
import { unixSeconds } from '../../../core/quantities.js';
import { DOCUMENT_KINDS, documentSignature } from '../../../proof/documents.js';
import { portableEd25519 } from '../../../proof/ed25519.js';
import { signRequest } from '../../../proof/sign-request.js';
import { type Chapter, expectDeliveries, expectSame, messageFrom, PUSH, tellAdmitted } from '../steps.js';

const LANE_SECONDS = 86_400;

export const attested: Chapter = {
  title: 'auditor.saint, with a relation and a lane attestation, sends a PUSH',
  async play(stage) {
    const { auditor, attester } = stage.keys;
    const now = unixSeconds();
    const lane = {
      kind: DOCUMENT_KINDS.lane,
      subject: auditor.name,
      lane: 3,
      issuer: attester.name,
      issued_at: now,
      expires_at: now + LANE_SECONDS,
    };
    const sig = documentSignature(lane, portableEd25519.signer(attester.seed));
    await stage.as.auditor.call('POST', '/api/cortex/evidence', { ...lane, sig });

    const content = 'The audit starts on Monday.';
    const body = Buffer.from(JSON.stringify(messageFrom(stage, 'auditor', 'PUSH', content)));
    // Without a tag the signature is unbound, which proves M8 where a bound one proves M9.
    const request = { method: 'POST', target: PUSH, body };
    const headers = signRequest(auditor.name, portableEd25519.signer(auditor.seed), request);
    const outcome = await outcomeOf(await fetch(stage.gateway.url + PUSH, { method: 'POST', headers, body }));
    await tellAdmitted(stage, outcome, ({ posture, floor, timing_waived }) => {
      expectSame('the posture and the waiver', [posture, timing_waived], [floor, undefined]);
      return `Nothing is waived: ${attester.name}, the demo's own attester, vouched for lane ${lane.lane}.`;
    });
    expectDeliveries(stage, content, 1);
  },
};
