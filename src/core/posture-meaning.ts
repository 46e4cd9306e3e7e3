import { AXES, type Axis, digitsOf, type Posture } from './posture.js';

const AXIS_NAMES: Record<Axis, string> = { R: 'family', C: 'consent', T: 'timing lane', A: 'audit', M: 'route' };

const MEANINGS: Record<Axis, readonly string[]> = {
  R: ['unproven', '.aint or .local', '.saint or .maint', '.raint', '.waint', '.caint'],
  C: [
    'no consent shown',
    "a valid signature over the caller's own nonce",
    'a valid signature over a nonce that the gateway issued',
    'an open SNAFT channel to the recipient',
    'a relation granted by an operator',
    'a relation signed by both ends',
  ],
  T: ['no attested lane', ...[1, 2, 3, 4, 5].map((lane) => `lane ${lane}, vouched for by an attester`)],
  A: [
    'no audit',
    'logged only',
    'mirrored',
    'receipted',
    'signed in the path',
    'the signed receipt is written before forwarding',
    'cadenced',
    'the signed receipt is synced before forwarding',
  ],
  M: [
    'no route',
    'no relation',
    'stale',
    'a relation that does not cover this action',
    'changed mid-route',
    'class mismatch',
    'the relation has expired',
    'the lane fell back',
    'a relation covers this action',
    'a relation covers this action, and the signature is bound',
  ],
};

export interface DigitMeaning {
  axis: Axis;
  name: string;
  digit: number;
  meaning: string;
}

export function explainPosture(posture: Posture): DigitMeaning[] {
  const digits = digitsOf(posture);
  return AXES.map((axis) => ({
    axis,
    name: AXIS_NAMES[axis],
    digit: digits[axis],
    meaning: MEANINGS[axis][digits[axis]] ?? 'not defined',
  }));
}
