import { InputError } from './input-error.js';
import { quoted } from './text.js';

/** `#RCTAM`: five digits that say what a route has proven. A floor is written the same way. */
export type Posture = `#${string}`;

export const AXES = ['R', 'C', 'T', 'A', 'M'] as const;
export type Axis = (typeof AXES)[number];
export type Digits = Record<Axis, number>;

export const DARK: Posture = '#00000';

export function parsePosture(text: string): Posture {
  const digits = /^#?(\d{5})$/.exec(text.trim())?.[1];
  if (digits === undefined) throw new InputError(`${quoted(text)} is not a posture: write five digits, as in "#24358"`);
  return `#${digits}`;
}

/** Parses a posture for use as a floor. M 2 to 7 name what went wrong with a route, so no floor can ask for them. */
export function parseFloor(text: string): Posture {
  const floor = parsePosture(text);
  const { M } = digitsOf(floor);
  if (M >= 2 && M <= 7) throw new InputError(`${floor} is not a floor: M${M} is an exception; use M 0, 1, 8 or 9`);
  return floor;
}

export function digitsOf(posture: Posture): Digits {
  const digit = (index: number): number => Number(posture[index]);
  return { R: digit(1), C: digit(2), T: digit(3), A: digit(4), M: digit(5) };
}

export function postureOf({ R, C, T, A, M }: Digits): Posture {
  return `#${R}${C}${T}${A}${M}`;
}

/** The axes on which `posture` is below `floor`. R is a class and not a rank: any proven identity meets any R. */
export function axesBelowFloor(posture: Posture, floor: Posture, { waiveTiming = false } = {}): Axis[] {
  const [proven, required] = [digitsOf(posture), digitsOf(floor)];
  return AXES.filter((axis) => {
    if (axis === 'R') return required.R > 0 && proven.R === 0;
    return proven[axis] < required[axis] && !(axis === 'T' && waiveTiming);
  });
}

export function meetsFloor(posture: Posture, floor: Posture, options: { waiveTiming?: boolean } = {}): boolean {
  return axesBelowFloor(posture, floor, options).length === 0;
}

function perDigit(pick: (...digits: number[]) => number, postures: readonly Posture[]): Posture {
  const all = postures.map(digitsOf);
  return `#${AXES.map((axis) => pick(...all.map((digits) => digits[axis]))).join('')}`;
}

/** What a path of several hops proves: the weakest digit on each axis. */
export function composePostures(first: Posture, ...rest: Posture[]): Posture {
  return perDigit(Math.min, [first, ...rest]);
}

/** The lowest floor that includes both floors: the higher digit on each axis. */
export function joinFloors(one: Posture, other: Posture): Posture {
  return perDigit(Math.max, [one, other]);
}

export type Band = 'dark' | 'identity' | 'relation' | 'admit' | 'elevated';

export function bandOf(posture: Posture): Band {
  const { R, C, A, M } = digitsOf(posture);
  if (R === 0) return 'dark';
  if (C < 4) return 'identity';
  if (A < 5 || M < 8) return 'relation';
  return R === 2 ? 'elevated' : 'admit';
}

const LEGACY_LABELS = {
  dark: 'sandbox',
  identity: 'registered',
  relation: 'registered',
  admit: 'verified',
  elevated: 'core',
} as const;

/** What older AInternet clients call a band. For display only: no label is ever read as input. */
export function legacyLabelOf(posture: Posture): (typeof LEGACY_LABELS)[Band] {
  return LEGACY_LABELS[bandOf(posture)];
}
