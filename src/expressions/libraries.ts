import { createRequire } from 'node:module';
import type * as Cel from '@marcbachmann/cel-js';
import type * as Re2 from 're2js';

// A config is compiled synchronously, and only one that has rules should pay for these.
const load = createRequire(import.meta.url);

export const loadCel = (): typeof Cel => load('@marcbachmann/cel-js') as typeof Cel;
export const loadRe2 = (): typeof Re2 => load('re2js') as typeof Re2;
