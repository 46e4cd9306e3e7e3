import { ExpressionError } from '../policy/expression.js';

/** About 20,000 turns of a loop, or a pattern over a megabyte. */
const MAX_COST = 1_100_000;
const COST_OF_TURN = 50;
const CHARACTERS_PER_UNIT = 32;
/** Decoding and normalising can make one character many. */
const COST_OF_READING_CHARACTER = 16;

const TOO_COSTLY = new ExpressionError('it would take too long for a request of this size');

/** Counts the work of one evaluation, so that a large request cannot make a rule hold up the gateway. */
export class CostMeter {
  private spent = 0;

  /** `&&`, `||` and `exists` can absorb an error, so the limit is checked again at the end. */
  run<T>(evaluate: () => T): T {
    this.spent = 0;
    const result = evaluate();
    this.add(0);
    return result;
  }

  /** For a value that an operator or a function is about to read whole. */
  addValue(value: unknown): void {
    this.add(typeof value === 'string' || value instanceof Uint8Array ? 1 + value.length / CHARACTERS_PER_UNIT : 1);
    if (Array.isArray(value) || value instanceof Map) for (const item of value.values()) this.addValue(item);
  }

  addLoop(over: unknown): void {
    this.add(COST_OF_TURN * (Array.isArray(over) ? over.length : over instanceof Map ? over.size : 0));
  }

  /** For a text that is about to be read as a lenient server would read a path. */
  addReading(text: string): void {
    this.add((1 + text.length) * COST_OF_READING_CHARACTER);
  }

  addMatch(text: string, pattern: string): void {
    this.add(text.length * Math.ceil(pattern.length / 64) + pattern.length * COST_OF_TURN);
  }

  private add(cost: number): void {
    this.spent += cost;
    if (this.spent > MAX_COST) throw TOO_COSTLY;
  }
}
